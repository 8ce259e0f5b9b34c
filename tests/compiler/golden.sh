#!/bin/bash
# Good and bad models against what they must print. With ACCEPT=1, rewrites the expected texts.
# shellcheck source=tests/support/cli.sh
source "$top_srcdir/tests/support/cli.sh"
here=$top_srcdir/tests/compiler
cp "$here"/{bad,good,layout}/*.cof .
chmod u+w ./*.cof

# matches EXPECTED: compares standard input with it. The library's folder is left out of paths.
matches() {
    sed -E 's|^.*/models/([a-z_]+\.cof:)|\1|' >printed
    [ "${ACCEPT:-}" != 1 ] || cp printed "$1"
    diff -u "$1" printed
}

for path in "$here"/bad/*.cof; do
    refuses 1 "error:" cofactor check "${path##*/}"
    matches "${path%.cof}.expected" <refused.err
done

for path in "$here"/good/*.cof; do
    file=${path##*/}
    cofactor check "$file" >names 2>said
    while IFS=: read -r name _; do cofactor explain "$file:$name" 2>/dev/null; done <names >>said
    matches "${path%.cof}.expected" <said
done

refuses 1 "canonical" cofactor fmt --check messy.cof
cofactor fmt messy.cof
matches "$here/layout/messy.expected" <messy.cof
cofactor fmt --check messy.cof "$top_srcdir"/models/*.cof "$here"/good/*.cof

# A file that does not parse is left as it is.
refuses 1 "syntax.cof:2:12: error" cofactor fmt syntax.cof
cmp syntax.cof "$here/bad/syntax.cof"

refuses 1 "<command line>:1:6: error: model 'ibfa' has no parameter 'shard'" cofactor check 'ibfa(shard=5)'
refuses 1 "--set:1:3: error: a latent's size" cofactor check fa --set k=-1
refuses 1 "it has mice, mice_wide" cofactor check linear.cof:mouse
refuses 1 "cannot read 'absent.cof'" cofactor check absent.cof
refuses 1 "cannot name a view" cofactor emit fa --views 'a,b;c'
