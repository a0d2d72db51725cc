# Sourced by each front door.
# shellcheck shell=bash

# front_door FOLDER [NAME [ARGUMENT...]]: runs one of the folder's scripts, or lists them all with
# the comments at their heads.
front_door() {
    local folder part
    folder=$(dirname "$0")/$1
    if [[ -f $folder/${2-} && -x $folder/$2 ]]; then
        exec "$folder/$2" "${@:3}"
    fi
    echo "usage: $0 NAME [ARGUMENT...]"
    for part in "$folder"/*; do
        [[ -f $part && -x $part ]] || continue
        printf '\n%s\n' "${part##*/}"
        sed -n '2,/^[^#]/s/^#/   /p' "$part"
    done
    [[ ${2---help} == --help ]] || { echo "error: there is no $2" >&2 && exit 2; }
}
