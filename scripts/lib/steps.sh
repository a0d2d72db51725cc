# Sourced by the scripts that run many checks. A failure does not hide the checks after it.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

results=() failures=0

# step COMMAND...: runs one check, and notes its outcome and time.
step() {
    local start=$SECONDS outcome=ok
    printf '\n=== %s\n' "$*"
    "$@" || outcome=FAILED failures=$((failures + 1))
    results+=("$(printf '%-6s %4d s  %s' "$outcome" $((SECONDS - start)) "$*")")
    echo "=== ${results[-1]}"
}

summarise() {
    printf '\n%s\n' "$(printf '%s\n' "${results[@]}")"
    ((failures == 0)) || fail "$failures of ${#results[@]} checks failed"
    echo "all ${#results[@]} checks passed in $SECONDS s"
}
