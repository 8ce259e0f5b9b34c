# shellcheck shell=bash
# The structure that docs/architecture.md describes: includes and calls run one way, and a fit's
# paths are spelt only where its fields are declared.
. "$top_srcdir/tests/support/cli.sh"

layers='base optim kernels io data model train infer analyse align report trainer'

# Prints the lines "FROM TO" of standard input in which FROM may not depend on TO.
against_layers() {
    awk -v layers="$layers" '
        BEGIN { for (i = split(layers, name); i > 0; i--) rank[name[i]] = i }
        { split($1, from, "/"); split($2, to, "/") }
        from[1] == "runtime" && !(from[2] in rank) { print $1, "is in no layer"; next }
        from[1] != to[1] && from[1] != "driver" { print; next }
        from[1] == "runtime" && rank[to[2]] > rank[from[2]]'
}

# Prints the headers that the driver includes and are not public, and the reverse.
not_public() {
    awk '$1 ~ /^driver\// && $2 !~ /^driver\// { print $2 }' | sort -u |
        comm -3 - <(grep -hv '^#' "$top_srcdir"/{compiler,runtime}/PUBLIC | sort)
}

# Prints the circles among the files of each folder.
circles() {
    awk '{ a = $1; b = $2; sub("[^/]*$", "", a); sub("[^/]*$", "", b) } a == b' |
        { tsort >/dev/null || true; } 2>&1
}

# Each check sees a planted fault.
[ -n "$(against_layers <<<'runtime/io/a.c runtime/data/b.h')" ] || fail 'a later layer passes'
[ -n "$(against_layers <<<'compiler/a.c runtime/base/b.h')" ] || fail 'the runtime passes'
[[ $(not_public <<<'driver/a.c runtime/train/solver.h') = *solver.h* ]] ||
    fail 'a private header passes'
[ -n "$(circles <<<$'f/a f/b\nf/b f/c\nf/c f/a')" ] || fail 'a circle passes'

(cd "$top_srcdir" && grep -rE --include='*.[chly]' '^#include "(compiler|runtime|driver)/' \
    compiler runtime driver) | sed -E 's/:#include "([^"]*)".*/ \1/' >includes

# Objects whose sources have gone are left in a build folder, and do not count. Flex's and bison's
# call each other by design, and count as one.
(cd "$top_builddir" && find compiler runtime driver -name '*.o') | while read -r object; do
    for source in "$top_srcdir/${object%o}"[cly]; do
        if [ -f "$source" ]; then echo "$object"; fi
    done
done | sort -u | (cd "$top_builddir" && xargs nm -A -P -g) | awk '
    { sub(":$", "", $1); sub("/scanner.o$", "/parser.o", $1) }
    $3 == "U" { uses[$1, $2] = 1; next }
    { home[$2] = $1 }
    END { for (use in uses) { split(use, u, SUBSEP); if (u[2] in home) print u[1], home[u[2]] } }' |
    sort -u >calls
[ "$(wc -l <includes)" -gt 500 ] || fail 'the includes were not found'
[ "$(wc -l <calls)" -gt 500 ] || fail 'the objects were not found'

{
    against_layers <includes | sed 's/^/include against the layers: /'
    against_layers <calls | sed 's/^/call against the layers: /'
    not_public <includes | sed 's/^/PUBLIC and the driver differ on: /'
    circles <calls
    (cd "$top_srcdir" && grep -rnE --include='*.[ch]' '\<cof_(find|put|get)(_(zeros|number|texts?|sized))?\(' \
        runtime driver) | awk '!/^runtime\/(base|io\/store)\// { print "a path in place of a field: " $0 }'
} >faults
[ ! -s faults ] || fail $'\n'"$(cat faults)"
