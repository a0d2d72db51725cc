# Sourced by the scripts that compile kernels. It gives them a $scratch folder, and keeps any CANN
# on this machine out of their results.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ASCEND_AOT_SOC=none
unset ASCEND_AOT_BUNDLE

# kernels install | compiler RELEASE | compile MANIFEST OUT [COMPILER] | compare[-loosely] BUNDLE BUNDLE
kernels() {
    cargo run --quiet --bin kernels -- "$@"
}

# The same, with an empty compile cache.
kernels_afresh() {
    local toolchain
    toolchain=$(kernels install)
    ASCEND_AOT_TOOLCHAIN=$toolchain XDG_CACHE_HOME=$scratch/cache kernels "$@"
}

# The folders, the shipped kernels' and the tests', that commit a bundle beside their manifest.
bundle_folders() {
    git ls-files 'kernels.bundle' '*/kernels.bundle' | xargs -n 1 dirname
}

# Those of them whose kernels a library embeds.
shipped_folders() {
    bundle_folders | grep -Ev '(^|/)(tests|examples)/'
}

# compile_shipped OUT COMMAND...: runs `COMMAND... MANIFEST BUNDLE` for every shipped manifest, to
# make the folder OUT one that ASCEND_AOT_BUNDLE can name.
compile_shipped() {
    local folder folders
    folders=$(shipped_folders)
    mkdir -p "$1"
    for folder in $folders; do
        "${@:2}" "$folder/kernels.toml" "$1/${folder//\//-}.bundle"
    done
}

# compile_with RELEASE MANIFEST BUNDLE
compile_with() {
    local program
    program=$(compiler "$1")
    kernels compile "$2" "$3" "$program"
}

# test_ops ARGUMENT...: the tests of the shipped kernels, which are the library's `ops` and all
# those of any other crate that ships some. Naming no package keeps `cargo test`'s features and build.
test_ops() {
    local crate name tests=(--test ops)
    for crate in $(shipped_folders | grep -o '^crates/[^/]*' | uniq); do
        for name in $(git ls-files ":(glob)$crate/tests/*.rs" ":(glob)$crate/tests/*/main.rs"); do
            name=${name#"$crate/tests/"}
            tests+=(--test "${name%%[./]*}")
        done
    done
    cargo test --quiet "${tests[@]}" "$@"
}

# matches_committed FOLDER BUNDLE. The compiler lays out the buffers of some kernels, such as
# attention, differently from run to run. None in kernels/ is like that, so those must be equal.
matches_committed() {
    local how=compare-loosely
    [[ $1 == kernels ]] && how=compare
    kernels "$how" "$1/kernels.bundle" "$2"
}

# The releases of bishengir-compile that every shipped variant must work under.
# shellcheck disable=SC2034
releases=(1.0.0 1.1.0 1.2.0)

# compiler RELEASE: prints the path of that release's bishengir-compile, and installs it if needed.
compiler() {
    kernels compiler "$1"
}
