# shellcheck shell=bash
# Panels of columns, associations with labels, and weighted latents.
. "$top_srcdir/tests/support/cli.sh"

# Five signals of falling strength. Each has ten near-copies in a, and three noisy ones in b.
mkdir data
awk 'function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
    function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307179586 * uniform()) }
    BEGIN {
        state = 12345
        a = b = "id"
        for (s = 1; s <= 5; s++) {
            for (c = 1; c <= 10; c++) a = a ",s" s "_" c
            for (c = 1; c <= 3; c++) b = b ",t" s "_" c
        }
        print a >"data/a.csv"
        print b >"data/b.csv"
        print "id,dose,arm,site,coin,name,same" >"meta.csv"
        for (n = 1; n <= 300; n++) {
            a = b = "r" n
            for (s = 1; s <= 5; s++) {
                x[s] = normal()
                for (c = 1; c <= 10; c++) a = a "," x[s] + 0.1 * s * normal()
                for (c = 1; c <= 3; c++) b = b "," x[s] + 0.5 * normal()
            }
            print a >"data/a.csv"
            print b >"data/b.csv"
            print "r" n "," (n % 10 ? x[1] : "") "," (x[2] > 0 ? "<b>" : "control") "," \
                (x[3] ^ 2 > 1 ? (x[3] > 0 ? 1 : 2) : 3) "," uniform() ",n" n ",7" >"meta.csv"
        }
    }'
one_of_each='[.columns[].column[:2]] | sort == ["s1", "s2", "s3", "s4", "s5"]'

cofactor fit 'fa(k=5)' data/a.csv -o single.h5 --rotate varimax -q
for model in 'cca(k=5)' 'mrd(k=6,inducing=15)' bayesian_ibfa; do
    cofactor fit "$model" data -o fit.h5 --iterations 60 -q 2>/dev/null
    cofactor select fit.h5 --from a --for b --top 5 --jointly --json >panel.json
    holds "$one_of_each" panel.json
    holds '[.columns[].cumulative] as $c | $c == ($c | sort) and $c[4] <= .predictable' panel.json
    # One copy of signal s predicts 0.8 / (1 + (s / 10)^2) of its fifth of b.
    holds '.columns[4].cumulative - 0.725 | fabs < 0.07' panel.json
done
cofactor select fit.h5 --from a --for b --top 5 --json | holds "$one_of_each | not"
cofactor select fit.h5 --from a --for b --top 900 --jointly --json |
    holds "([.columns[].column] | unique | length == 50) and .columns[:5] == $(jq .columns panel.json)"
refuses 2 'at most 1000' cofactor select fit.h5 --from a --for b --top 1001 --jointly

cofactor report fit.h5 -o report.html -q
contains report.html 'a, for b'
contains report.html '% predictable<'
contains report.html ">$(jq -r '.columns[0].column' panel.json)<"

# Three labels follow a factor each; one is chance; and two cannot be tested.
cofactor export single.h5 --labels meta.csv -o tables -q
awk -F, 'NR > 1 && $8 < 0.05 { print $2, $3, $4 }' tables/associations.csv >found
diff found - <<<$'dose number 270\nsite category 300\narm category 300'
[ "$(wc -l <tables/associations.csv)" = 21 ] || fail "expected 5 dimensions by 4 labels"
awk -F, '$2 == "arm" && $8 < 0.05 { exit ($5 - 0.637) ^ 2 > 0.05 ^ 2 }' tables/associations.csv # 2 / pi
cofactor report single.h5 --labels meta.csv -o report.html -q
contains report.html '3 of 20 pairs'
contains report.html '&#60;b&#62;'

# A weight is the root of the summed relevance, for training rows and new ones.
cofactor export fit.h5 -o tables -q
cofactor embed fit.h5 data -o plain.csv -q
cofactor embed fit.h5 data --weighted -o weighted.csv -q
relevance=$(cofactor summary fit.h5 --json | jq '[.dimensions[0].relevance[]] | add')
for pair in 'plain.csv weighted.csv' 'tables/latents.csv tables/latents_weighted.csv'; do
    read -r plain weighted <<<"$pair"
    paste -d, <(cut -d, -f2 "$plain") <(cut -d, -f2 "$weighted") |
        awk -F, -v r="$relevance" 'NR > 1 && ($1 * sqrt(r) - $2) ^ 2 > 1e-18 { exit 1 }'
done
