# shellcheck shell=bash
# Sourced by tests of the command line. They run in a scratch folder, with the built `cofactor`
# first on the PATH, and stop at the first command that fails.
set -euo pipefail
: "${top_srcdir:?run this through make check}" "${top_builddir:?}"
export PATH="$top_builddir:$PATH" LC_ALL=C.UTF-8
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"

fail() {
    echo "${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

# contains FILE WORDS
contains() {
    grep -qF -- "$2" "$1" || fail "expected '$2' in $1, which holds: $(head -c 2000 "$1")"
}

# refuses STATUS WORDS COMMAND...: it must exit with STATUS, and say WORDS on standard error.
refuses() {
    local expected=$1 words=$2 status=0
    shift 2
    "$@" >refused.out 2>refused.err || status=$?
    [ "$status" = "$expected" ] || fail "'$*' exited with $status, not $expected: $(cat refused.err)"
    contains refused.err "$words"
}

# holds FILTER [FILE]: the jq filter must be true of the JSON in FILE or on standard input.
holds() {
    local json
    json=$(cat "${2:--}")
    jq -e "$1" <<<"$json" >/dev/null || fail "'$1' is not true of: ${json:0:3000}"
}
