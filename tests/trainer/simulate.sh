# shellcheck shell=bash
# Simulated tables for the trainer's tests.

# shellcheck disable=SC2034
small_gp="mrd(k=5,inducing=15)"

# simulate FOLDER ROWS [SEED [NOISE [COLUMNS_A [COLUMNS_B]]]]: writes a.csv and b.csv, which are
# linear in one shared factor and one private factor each. The loadings do not depend on SEED.
# The generator is Park and Miller's, so every awk gives the same tables.
simulate() {
    mkdir -p "$1"
    awk -v folder="$1" -v rows="$2" -v seed="${3:-1}" -v noise="${4:-0.1}" \
        -v width_a="${5:-6}" -v width_b="${6:-5}" '
        function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
        function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307179586 * uniform()) }
        function header(view, width,    d, line) {
            line = "id"
            for (d = 1; d <= width; d++) line = line "," view d
            print line >(folder "/" view ".csv")
        }
        function row(view, width, n, shared,    own, d, line) {
            own = normal()
            line = "r" n
            for (d = 1; d <= width; d++)
                line = line sprintf(",%.15g", cos(1.3 * d) * shared + 0.7 * sin(1.3 * d) * own + noise * normal())
            print line >(folder "/" view ".csv")
        }
        BEGIN {
            state = 7919 * seed + 104729
            header("a", width_a)
            header("b", width_b)
            for (n = 1; n <= rows; n++) {
                shared = normal()
                row("a", width_a, n, shared)
                row("b", width_b, n, shared)
            }
        }'
}

# edit FILE PROGRAM: runs awk statements on each row but the header, in place.
edit() {
    awk -F, -v OFS=, -v CONVFMT=%.17g -v OFMT=%.17g "NR > 1 { $2 } { print }" "$1" >"$1.new"
    mv "$1.new" "$1"
}

# add_column FILE NAME EXPRESSION
add_column() {
    edit "$1" "\$(NF + 1) = $3"
    sed -i "1s/\$/,$2/" "$1"
}

# r2 PREDICTED TRUE: the share of the variance about each column's mean that is predicted.
r2() {
    paste -d, "$1" "$2" | awk -F, '
        NR > 1 {
            for (d = 2; d <= NF / 2; d++) {
                truth = $(d + NF / 2)
                if (NR == 2) first[d] = truth
                error += ($d - truth) ^ 2
                sum[d] += truth - first[d]
                total += (truth - first[d]) ^ 2
            }
        }
        END {
            for (d in sum) total -= sum[d] ^ 2 / (NR - 1)
            print 1 - error / total
        }'
}

# all_numbers FILE...: every cell after the header and the ids is a finite number.
all_numbers() {
    awk -F, 'FNR > 1 { for (d = 2; d <= NF; d++) if ($d !~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/) exit 1 }' "$@" ||
        fail "a cell of $* is not a number: $(head -n 3 "$@")"
}
