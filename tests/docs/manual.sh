#!/bin/bash
# Runs the manual: every `cof` block must pass the checker, and each page's `sh` blocks must run,
# in order, in a folder that holds some of the digits and the examples.
# shellcheck source=tests/support/cli.sh
. "$top_srcdir/tests/support/cli.sh"

"$top_srcdir/examples/digits/prepare" all
mkdir -p start/digits/train start/digits/test
for table in left right labels; do
    head -n 121 "all/train/$table.csv" >"start/digits/train/$table.csv"
    head -n 61 "all/test/$table.csv" >"start/digits/test/$table.csv"
done
cp -R "$top_srcdir/examples" start
chmod -R u+w start

# Writes each cof block of a page to block-LINE.cof, and all its sh blocks to blocks.sh.
cut_blocks() {
    awk '/^```/ { file = $0 == "```cof" ? "block-" NR ".cof" : $0 == "```sh" ? "blocks.sh" : ""; next }
         file { print > file }' "$1"
}

shopt -s nullglob globstar
blocks=0
for page in "$top_srcdir"/README.md "$top_srcdir"/{docs,examples}/**/*.md; do
    echo "== ${page#"$top_srcdir"/}"
    rm -rf page
    cp -R start page
    cd page
    cut_blocks "$page"
    for model in block-*.cof; do
        cofactor check "$model" >/dev/null
        blocks=$((blocks + 1))
    done
    [ ! -f blocks.sh ] || bash -euxo pipefail blocks.sh >/dev/null </dev/null
    cd ..

    while read -r link; do
        [ -e "$(dirname "$page")/$link" ] || fail "$page links to $link, which is missing"
    done < <(grep -oP '\]\(\K(?!https?:|#)[^)#]+' "$page" || true)
done
[ "$blocks" -gt 0 ] || fail "the manual has no models"
for model in "$top_srcdir"/examples/**/*.cof; do cofactor check "$model"; done
