# shellcheck shell=bash
# Degenerate data, under each engine for normal views. Every case ends in a sound fit, or in a
# message that names the view or the column. MODELS="mrd fa" tries others.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
export OMP_NUM_THREADS=1

# fits FOLDER [NEW]: leaves FOLDER.h5, FOLDER.json, and in FOLDER.csv view b of NEW as predicted.
fits() {
    cofactor fit "$model" "$1" -o "$1.h5" 2>"$1.log" || fail "$model on $1: $(cat "$1.log")"
    cofactor summary "$1.h5" --json >"$1.json"
    holds '[.objective.value, .views[].variance_explained, .dimensions[].relevance[]]
           | all(type == "number")' "$1.json"
    holds '[.views[].variance_explained] | all(. >= 0 and . <= 1)' "$1.json"
    cofactor predict "$1.h5" "${2:-$1}" --target b -o "$1.csv" --sd sd.csv --force 2>>"$1.log"
    all_numbers "$1.csv" sd.csv
    ! grep -q ',-' sd.csv || fail "$model on $1: a negative standard deviation"
    ! grep -iwE 'nan|inf|lapack|info' "$1.log" || fail "$model on $1: a raw message"
}

# predicts FOLDER NEW LEAST: view b of NEW is predicted with an R2 above LEAST.
predicts() {
    fits "$1" "$2"
    r2 "$1.csv" "$2/b.csv" | holds ". > $3"
}

refused() {
    refuses 1 "$2" cofactor fit "$model" "$1" -o refused.h5
    [ ! -e refused.h5 ] || fail "$model on $1 left a fit"
}

roles() { jq -c '[.dimensions[] | select(.role != "off") | .views] | sort' "$1.json"; }

simulate plain 60
simulate new 40 2

simulate constant 60
add_column constant/a.csv stuck 3
add_column constant/a.csv blank '""'

simulate flat 60
edit flat/b.csv 'for (d = 2; d <= NF; d++) $d = 1'

simulate repeated 20
for view in a b; do
    edit repeated/$view.csv 'print; $1 = $1 "again"; print; $1 = $1 "more"'
done

simulate copied 60
cut -d, -f1,2 copied/a.csv >copied/b.csv

simulate infinite 60
edit infinite/b.csv 'if (NR == 9) $4 = "inf"'

simulate three_rows 3
simulate two_rows 2
simulate one_row 1
simulate square 12 1 0.1 12 12
simulate one_column 60 1 0.1 6 1
simulate one_column_new 40 2 0.1 6 1
simulate one_each 60 1 0.1 1 1
simulate noise 100 1 1000
simulate exact 60 1 0
simulate exact_new 40 2 0

for folder in plain new; do
    cp -r $folder tiny_$folder
    cp -r $folder huge_$folder
    for view in a b; do
        edit tiny_$folder/$view.csv 'for (d = 2; d <= NF; d++) $d *= 1e-8'
        edit huge_$folder/$view.csv 'for (d = 2; d <= NF; d++) $d = $d * 1e8 + 3e11'
    done
done

simulate uneven 60 1 2 300
simulate uneven_new 40 2 2 300
simulate clean 60 1 0.05 300
simulate clean_new 40 2 0.05 300
cp clean/b.csv uneven
cp clean_new/b.csv uneven_new

# Two thirds of view b's variance is shared, so no prediction's R2 can be much above 0.65.
for model in ${MODELS:-ibfa bayesian_ibfa $small_gp}; do
    predicts plain new 0.45

    fits constant new
    holds '.warnings | any(test("view .a.*stuck")) and any(test("view .a.*blank"))' constant.json
    holds '.warnings | length == (unique | length)' constant.json
    r2 constant.csv plain.csv | holds '. > 0.999'
    refused flat "view 'b'"
    refused infinite "column 'b3' of view 'b'"
    refused one_row "view 'a' has only one row"

    predicts repeated new 0.2
    predicts copied copied 0.9
    fits three_rows new
    fits two_rows new
    fits square
    fits one_column one_column_new
    fits one_each
    predicts exact exact_new 0.45
    predicts uneven uneven_new 0.35

    fits noise
    cofactor summary noise.h5 >noise.txt
    grep -qi "no structure" noise.txt || fail "$model finds structure in noise: $(cat noise.txt)"

    # Maximum likelihood leaves surplus factors unidentified, so here it has just the true ones.
    [ "$model" != ibfa ] || model='ibfa(shared=1,private=1)'
    fits plain new
    fits tiny_plain tiny_new
    fits huge_plain huge_new
    edit tiny_plain.csv 'for (d = 2; d <= NF; d++) $d *= 1e8'
    edit huge_plain.csv 'for (d = 2; d <= NF; d++) $d = ($d - 3e11) / 1e8'
    for scaled in tiny_plain huge_plain; do
        [ "$(roles $scaled)" = "$(roles plain)" ] ||
            fail "$model: the roles are $(roles $scaled) for $scaled, and $(roles plain) unscaled"
        r2 $scaled.csv plain.csv | holds '. > 0.99'
    done
done
