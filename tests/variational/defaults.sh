# shellcheck shell=bash
# What the Bayesian linear models choose from the data.
. "$top_srcdir/tests/support/cli.sh"
export OMP_NUM_THREADS=1

# tables FOLDER ROWS COLUMNS FACTORS EVERY: views a and b of the same factors. b has every EVERYth
# row, and noises that differ fourfold between its columns.
tables() {
    mkdir "$1"
    awk -v to="$1" -v N="$2" -v D="$3" -v K="$4" -v every="$5" '
        function uniform() { seed = (seed * 16807) % 2147483647; return seed / 2147483647 }
        function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307 * uniform()) }
        BEGIN {
            seed = 12345
            for (i = 0; i < 2 * D * K; i++) w[i] = normal()
            for (n = 0; n <= N; n++) {
                for (k = 0; k < K; k++) x[k] = normal()
                for (v = 0; v < (n % every ? 1 : 2); v++) {
                    line = n ? "r" n : "id"
                    for (d = 0; d < D; d++) {
                        y = normal() * (v && d % 2 ? 4 : 1)
                        for (k = 0; k < K; k++) y += w[(v * D + d) * K + k] * x[k]
                        line = line "," (n ? y : "c" d)
                    }
                    print line >(to (v ? "/b.csv" : "/a.csv"))
                }
            }
        }'
}
has() { cofactor summary "$1" --json | holds "$2"; }
on='[.dimensions[] | select(.role != "off")] | length'

# k grows past its first sizes, and the fit reopens at its own, with one dimension to spare.
tables many 400 60 30 1
cofactor fit bayesian_ibfa many -o many.h5 -q --restarts 2
has many.h5 "($on) == 30 and (.dimensions | length) == 31 and .converged"
cofactor embed many.h5 many/a.csv -o latents.csv -q
[ "$(awk -F, '{print NF; exit}' latents.csv)" = 32 ] || fail "embed does not give 31 dimensions"
cofactor fit bayesian_ibfa many --batch 200 -o batches.h5 -q
has batches.h5 "($on) == 30 and .converged"

# Minibatches find what a view shares, though it has few rows.
tables thin 30000 8 2 300
cofactor fit bayesian_ibfa thin --batch 1000 -o thin.h5 -q
has thin.h5 '[.dimensions[].role] == ["shared", "shared", "off"] and .converged'
cofactor fit bayesian_ibfa thin -o whole.h5 -q
for fit in thin whole; do cofactor summary $fit.h5 --json; done |
    jq -s '.[0].objective.value - .[1].objective.value' | holds 'fabs < 10'

refuses 1 "cannot decide the size of 'x'" cofactor check 'fa(k=auto)' --views a
refuses 1 "pooled noise needs linear maps" cofactor check 'mrd(noise=pooled)' --views a,b
