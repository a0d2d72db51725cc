# Sourced by the scripts in this repository: strict mode, the checkout's root as the working
# folder, and installers for the tools that they need. Installers report on stderr, so that
# their result can be captured.
# shellcheck shell=bash

set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ascend-aot-dev
cd "$root"
mkdir -p "$cache"

fail() {
    echo "error: $*" >&2
    exit 1
}

# need_debian PACKAGE...: names the command that installs those that are missing, or in CI runs it.
need_debian() {
    command -v dpkg-query >/dev/null || {
        echo "note: not a Debian system; assuming that these are installed: $*" >&2
        return
    }
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    [[ ${CI-} ]] || fail "some packages are missing; run: sudo apt-get install ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# cached_prefix NAME INSTALLER PACKAGE...: prints a folder that `INSTALLER FOLDER PACKAGE...` has
# filled, and fills it again only when the packages change.
cached_prefix() {
    local prefix=$cache/$1 installer=$2
    shift 2
    (
        flock 9
        [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && exit
        rm -rf "$prefix"
        "$installer" "$prefix" "$@" >&2
        echo "$*" >"$prefix/.packages"
    ) 9>"$prefix.lock"
    echo "$prefix"
}

install_with_conda() {
    command -v micromamba >/dev/null || fail "this script needs micromamba on PATH"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

install_with_pip() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet "${@:2}"
}

# conda_prefix NAME PACKAGE...: prints a folder that holds these conda-forge packages.
conda_prefix() { cached_prefix "$1" install_with_conda "${@:2}"; }

# pip_prefix NAME PACKAGE...: prints a virtual environment that holds these PyPI packages.
pip_prefix() { cached_prefix "$1" install_with_pip "${@:2}"; }

# Prints a Python that has PyTorch for the CPU, NumPy and safetensors.
torch_python() {
    local prefix
    prefix=$(conda_prefix torch python=3.11 pytorch-cpu=2.13 numpy safetensors)
    echo "$prefix/bin/python"
}

# Prints a Python that has `transformers` and pytest too.
transformers_python() {
    local prefix
    prefix=$(conda_prefix transformers python=3.11 pytorch-cpu=2.13 transformers=5 pytest)
    echo "$prefix/bin/python"
}
