# shellcheck shell=bash
# The verb align, end to end. In the simulated tables, aN and bN are the same sample.
. "$top_srcdir/tests/support/cli.sh"
simulate=$top_srcdir/examples/align/simulate

aligned() {
    cofactor align bayesian_ibfa "$@" -o fit.h5 --pairs pairs.csv 2>said
    cofactor summary fit.h5 --json >summary.json
    awk -F, 'NR > 1 && !/^s/ {
            ok = substr($1, 2) == substr($2, 2)
            right += ok; sure += $3 > 0.9; sure_wrong += $3 > 0.9 && !ok; alone += $2 == ""
        }
        END { printf "{\"right\": %d, \"sure\": %d, \"sure_wrong\": %d, \"alone\": %d}", right, sure, sure_wrong, alone }' \
        pairs.csv >counts.json
}

"$simulate" data 120 15
aligned data
holds '.right >= 100 and .sure >= 90 and .sure_wrong <= 2' counts.json
[ "$(head -n 2 pairs.csv)" = $'id,match,probability\ns1,s1,1' ] || fail "$(head pairs.csv)"
[ -z "$(cut -d, -f2 pairs.csv | grep . | sort | uniq -d)" ] || fail 'a row has two partners'
holds '.alignment | .known == 15 and .inferred >= 100 and .expected_right > 95' summary.json
cofactor summary fit.h5 >summary.txt
contains summary.txt '15 pairs were known'
cofactor report fit.h5 -o report.html -q
contains report.html 'probability of an inferred pair'
cp pairs.csv first.csv
aligned data
cmp pairs.csv first.csv
aligned data --threads 1 # another thread count rounds the probabilities otherwise
cmp <(cut -d, -f1,2 pairs.csv) <(cut -d, -f1,2 first.csv)

# The first table is the longer, and some rows of each have no partner.
grep -vE '^a(2[0-4]),' data/a.csv >a.csv
grep -vE '^b(1[01][0-9]),' data/b.csv >b.csv
aligned a.csv b.csv
holds '.right >= 75 and .alone >= 18 and .sure_wrong <= 2' counts.json
[ "$(wc -l <pairs.csv)" = 116 ] || fail 'a row of the first table is not listed'

# Unrelated tables: nothing is sure, and the pairs that were made up prove nothing.
"$simulate" other 120 0 linear 2
aligned data/a.csv other/b.csv
holds '.sure <= 2' counts.json
holds '(.dimensions | all(.role != "shared")) and (.views | all(.variance_split.predictable == 0))' summary.json
contains said 'cannot tell which rows belong together'

# With no pairs, clusters are matched by their sizes, though rows of the first table vary in depth.
for view in a b; do
    awk -v view=$view 'BEGIN {
        print "id,u,v,w,x,y,z"
        for (n = 0; n < 50; n++) {
            cluster = (n >= 25) + (n >= 41)
            printf "%s%d_%d", view, cluster, n
            for (d = 0; d < 6; d++) {
                noise = sin((n + 1) * (d + 2) * (view == "a" ? 12.99 : 78.23)) / 2
                high = view == "a" ? d % 3 == cluster : int(d / 2) == 2 - cluster
                printf ",%.3f", (1 + 4 * high + noise) * (view == "a" ? exp(sin(5 * n)) : 1)
            }
            print ""
        } }' >$view.csv
done
aligned a.csv b.csv
holds '.sure <= 2' counts.json
[ "$(grep -cE '^a(.)_[0-9]+,b\1_' pairs.csv)" -ge 47 ] || fail "clusters are mismatched: $(cat pairs.csv)"

# Two samples are swapped, three are rotated, and one is a stranger.
"$simulate" mixed 120 120
refuses 1 'paired already; add --suspect' cofactor align bayesian_ibfa mixed -o fit.h5 --pairs pairs.csv
aligned mixed --suspect
holds '.alignment | .known == 120 and .suspect == 0' summary.json
sed -i -E 's/^s1,/s2,/;t; s/^s2,/s1,/;t; s/^s3,/s4,/;t; s/^s4,/s5,/;t; s/^s5,/s3,/;t; s/^s6,.*/s6,1,2,3,4,5,6,7,8,9,1,2,3/' mixed/b.csv
aligned mixed --suspect
awk -F, '$1 != $2 { print $1, $2 }' pairs.csv | diff - <(printf '%s\n' 'id match' 's1 s2' 's2 s1' 's3 s4' 's4 s5' 's5 s3' 's6 ')
contains said "'s1' goes with 's2'"
holds '.alignment | .known == 114 and .inferred == 5 and .suspect == 6' summary.json

refused() {
    refuses 1 "$1" cofactor align "${@:2}" -o no.h5 --pairs no.csv
    if [ -e no.h5 ] || [ -e no.csv ]; then fail 'a refused command wrote a file'; fi
}
echo 'model apart { view a, b
  latent x[1], y[1]
  a ~ normal(linear(x))
  b ~ normal(linear(y)) }' >apart.cof
refused 'two views' fa data/a.csv
refused 'two views' bayesian_ibfa data c=other/b.csv
refused 'share no latent' apart.cof data
refused 'no id in common' bayesian_ibfa other --suspect
head -n 6 other/b.csv >b.csv
refused 'align needs 12' bayesian_ibfa a.csv b.csv
awk 'BEGIN { print "id,u,v"; for (n = 0; n <= 20000; n++) print "b" n "," sin(n) "," cos(n) }' >b.csv
refused 'at most 20000' bayesian_ibfa a.csv b.csv
refuses 2 'a file of its own' cofactor align bayesian_ibfa data -o same --pairs same
