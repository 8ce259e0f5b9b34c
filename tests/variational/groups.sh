# shellcheck shell=bash
# `by` under coordinate updates: each group has its own noise, and its own variance for each factor.
. "$top_srcdir/tests/support/cli.sh"
export OMP_NUM_THREADS=1

# In the group "ill" the second factor has the variance 1, and view b the noise variance 4. In
# "well" those are 0 and 1. The first factor has the variance 4 in both.
mkdir data
awk 'function uniform() { seed = (seed * 16807) % 2147483647; return seed / 2147483647 }
    function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307 * uniform()) }
    BEGIN {
        seed = 12345
        for (i = 0; i < 48; i++) w[i] = normal()
        for (n = 0; n <= 600; n++) {
            id = n ? "r" n : "id"; ill = n % 2; x = 2 * normal(); z = ill * normal()
            print id "," (n ? ill ? "ill" : "well" : "state") >"data/state.csv"
            for (v = 0; v < 2; v++) {
                line = id
                for (d = 12 * v; d < 12 * v + 12; d++)
                    line = line "," (n ? w[d] * x + w[24 + d] * z + (1 + v * ill) * normal() : "c" d)
                print line >(v ? "data/b.csv" : "data/a.csv")
            }
        }
    }'
cat >groups.cof <<'END'
model groups {
  view a, b
  input state
  latent x[auto]

  x ~ normal(by = state)
  a, b ~ normal(linear(x, prior = ard), noise = pooled, by = state)
}
END
near='def near(a; b): a / b - 1 | fabs < 0.2;'
for batch in "" "--batch=200"; do
    cofactor fit groups.cof data $batch -o fit.h5 -q
    cofactor summary fit.h5 --json | holds "$near"'
        .converged and .group_rows == {ill: 300, well: 300}
        and [.dimensions[].role] == ["shared", "shared", "off"]
        and (.dimensions[0].group_variance | near(.ill; 1) and near(.well; 1))
        and (.dimensions[1].group_variance | near(.ill; 2) and .well < 0.1)
        and (.views.a.group_noise | near(.ill; .well))
        and (.views.b.group_noise | near(.ill; 4 * .well))'
done

# ratio FILE POWER: the mean power of its cells in odd rows, over that in even ones.
ratio() {
    awk -F, -v power="$2" -v first="${3:-2}" -v last="${4:-13}" '
        NR > 1 { for (c = first; c <= last; c++) sum[NR % 2] += $c ^ power }
        END { print sum[0] / sum[1] }' "$1"
}
cofactor predict fit.h5 data/a.csv data/state.csv --target b -o b.csv --sd sd.csv -q
ratio sd.csv 2 | holds '. > 3 and . < 4.5'
cofactor embed fit.h5 data -o x.csv -q
ratio x.csv 2 3 3 | holds '. > 50'
cofactor sample fit.h5 data/state.csv -o drawn -q
ratio drawn/latent.csv 2 3 3 | holds '. > 10'

# Rows are likelier in their own groups than in all together, which serves a group that is new.
sed 's/ill$/new/; s/well$/new/' data/state.csv >new.csv
score() { cofactor score fit.h5 data/a.csv data/b.csv "$@" --json 2>score.err | jq -e .log_density; }
own=$(score data/state.csv)
new=$(score state=new.csv)
contains score.err "training never saw the 'state' of row 'r1'"
[ "$(score)" = "$new" ] || fail "rows without a group are not scored as those of a new one"
contains score.err "without the input 'state'"
jq -n "$own - $new" | holds '. > 500'

cofactor export fit.h5 -o tables -q
contains tables/groups.csv "id,rows,noise.a,noise.b"
contains tables/group_variances.csv "id,ill,well"
awk -F, 'NR > 1 { sum += $2 } END { print sum / 12 }' tables/group_noise_b.csv | holds "$near near(.; 4)"
cofactor report fit.h5 -o report.html -q
contains report.html "Variance in each group"
cofactor select fit.h5 --from a --for b --jointly --top 2 >panel.txt
contains panel.txt c

sed -i 's/normal(by/normal(correlated, by/; s/auto/2/' groups.cof
refuses 1 "a covariance matrix for each group is fitted only by maximum" cofactor check groups.cof
