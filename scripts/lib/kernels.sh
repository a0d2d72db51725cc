# Sourced by the scripts that compile kernels.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

# kernels install | compile MANIFEST OUT [COMPILER] | compare BUNDLE BUNDLE
kernels() {
    cargo run --quiet --package ascend-aot-build --example kernels -- "$@"
}
