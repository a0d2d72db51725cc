# Sourced by the scripts that compile kernels. It gives them a $scratch folder, and keeps any CANN
# on this machine out of their results.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ASCEND_AOT_SOC=none
unset ASCEND_AOT_BUNDLE

# kernels install | compile MANIFEST OUT [COMPILER] | compare[-loosely] BUNDLE BUNDLE
kernels() {
    cargo run --quiet --package ascend-aot-build --example kernels -- "$@"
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

# matches_committed FOLDER BUNDLE. The compiler lays out the workspace of some mixed kernels, such
# as attention, differently from run to run. No shipped kernel is like that, so those must be equal.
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
    local toolchain prefix
    toolchain=$(kernels install)
    if grep -qx "ascendnpu-ir==$1" "$toolchain/installed.txt"; then
        prefix=$toolchain/ascend-aot-venv
    else
        prefix=$(pip_prefix "ascendnpu-ir-$1" --no-deps "ascendnpu-ir==$1")
    fi
    echo "$prefix"/lib/python*/site-packages/ascendnpuir/bin/bishengir-compile
}
