# shellcheck shell=bash
# Writes a.csv, gaps.csv (a, less a tenth of its cells), b.csv, age.csv and site.csv. The generator is
# Park and Miller's, so that every awk gives the rows that lavaan was given.
awk 'function uniform() { state = state * 16807 % 2147483647; return state / 2147483647 }
function normal(  sum, i) { for (i = 0; i < 12; i++) sum += uniform(); return sum - 6 }
BEGIN {
    state = 18
    print "id,y1,y2,y3,y4,y5,y6" >"a.csv"; print "id,y1,y2,y3,y4,y5,y6" >"gaps.csv"
    print "id,y7" >"b.csv"; print "id,years" >"age.csv"; print "id,site" >"site.csv"
    for (n = 1; n <= 300; n++) {
        site = n % 3 ? "north" : "south"
        age = normal()
        early = 0.5 * age + (site == "south" ? 0.6 + 1.3 * normal() : normal())
        late = 0.7 * early - 0.3 * age; late += normal()
        first = normal(); second = normal()
        y[1] = early + 0.5 * first; y[2] = 0.8 * early + 0.5 * second; y[3] = 0.7 * early
        y[4] = late + 0.5 * first; y[5] = 0.9 * late; y[6] = -0.6 * late
        y[7] = 0.8 * late + 0.6 * second
        for (d = 1; d <= 7; d++) y[d] = sprintf("%.3f", d * (1 + y[d] + 0.7 * normal()))
        whole = some = "r" n
        for (d = 1; d <= 6; d++) { whole = whole "," y[d]; some = some "," (uniform() < 0.1 ? "" : y[d]) }
        print whole >"a.csv"; print some >"gaps.csv"; print "r" n "," y[7] >"b.csv"
        printf "r%d,%.2f\n", n, 40 + 10 * age >"age.csv"; print "r" n "," site >"site.csv"
    }
}'
