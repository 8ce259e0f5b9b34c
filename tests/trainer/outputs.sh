# shellcheck shell=bash
# No command destroys a user's file or a finished fit, and every command can be repeated.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
export OMP_NUM_THREADS=1

simulate data 40
cp -r data before
printf 'model m {\n  view a, b\n  latent x[1]\n  a, b ~ normal(linear(x))\n}\n' >m.cof
cp m.cof before.cof
cofactor fit m.cof data -o fit.h5 -q
cp fit.h5 before.h5

file_verbs=('fit m.cof data -q -o' 'emit m.cof -o' 'build m.cof -o' 'compare m.cof data -q -o'
    'compare m.cof data -q --report' 'report fit.h5 -o' 'predict fit.h5 data --target b -q -o'
    'embed fit.h5 data -q -o' 'embed fit.h5 data -q --sd' 'score fit.h5 data -q -o'
    'select fit.h5 --from a --for b -q -o')
for verb in "${file_verbs[@]}"; do
    read -ra words <<<"cofactor $verb"
    for precious in m.cof data/a.csv before/a.csv; do
        refuses 2 $precious "${words[@]}" $precious # as a loss, or for its extension
    done
    [[ $verb = fit* ]] || refuses 2 fit.h5 "${words[@]}" fit.h5
    echo mine >mine
    refuses 2 "would be lost" "${words[@]}" mine
    : >out # as mktemp leaves it
    "${words[@]}" out >/dev/null
    "${words[@]}" out >/dev/null
    echo edited >>out
    refuses 2 "out has been edited" "${words[@]}" out
    "${words[@]}" out --force >/dev/null
    rm out
done
refuses 2 "also an input" cofactor emit m.cof:m -o ./m.cof --force
refuses 2 "also an input" cofactor impute fit.h5 data -o data --force
refuses 2 "--sd needs a file of its own" cofactor embed fit.h5 data -o z.csv --sd ./z.csv
refuses 2 "a fit is HDF5" cofactor fit m.cof -o before/*.csv data/a.csv
refuses 2 "names another format" cofactor embed fit.h5 absent.csv -o z.xlsx
refuses 2 "names another format" cofactor embed fit.h5 absent.csv --sd z.parquet
refuses 2 "written as .csv" cofactor compare m.cof data -o table.xlsx
refuses 2 "written as .html" cofactor report fit.h5 -o page.pdf
refuses 2 "a folder of CSV files" cofactor export fit.h5 -o tables.h5ad
refuses 2 "add --force" cofactor sample fit.h5 -o data
refuses 2 "add --force" cofactor impute fit.h5 data -o before
diff -r data before
cmp m.cof before.cof
cmp fit.h5 before.h5

# A copy of a fit is a fit, and a result may stand beside the tables.
for _ in 1 2; do
    cofactor fit m.cof data -o before.h5 -q
    cofactor embed fit.h5 before -o before/z.csv -q
    cofactor sample fit.h5 -o drawn -q
    cofactor impute fit.h5 data -o filled -q
done
refuses 2 "another kind of output" cofactor sample fit.h5 -o filled
cofactor fit ppca data/a.csv latent=data/b.csv -o clash.h5 -q
cofactor sample clash.h5 -o clash -q
contains clash/latent.csv id,b1
contains clash/latent_points.csv id,x

# A second export removes what is left of the first, but for what the user has made their own.
cofactor export fit.h5 -o tables
echo mine >tables/notes.csv
mv tables/columns_b.csv tables/kept.csv
cofactor export clash.h5 -o tables 2>log
cofactor export clash.h5 -o alone
contains log "kept.csv is of an earlier export"
rm tables/notes.csv tables/kept.csv
diff -r tables alone
echo edited >>tables/relevance.csv
refuses 2 "tables/relevance.csv has been edited" cofactor export fit.h5 -o tables
cmp tables/latents.csv alone/latents.csv

# A finished fit outlasts its successor's checkpoints, from which --resume goes on.
slow=(cofactor fit "$small_gp" data -o fit.h5 --restarts 3 --iterations 100)
cp fit.h5 before.h5
"${slow[@]}" --checkpoint 0 2>log &
while [ ! -e fit.h5.unfinished ] && kill -0 $! 2>/dev/null; do sleep 0.005; done
kill -USR1 $!
status=0
wait $! || status=$?
[ $status = 130 ] || fail "SIGUSR1 gave status $status: $(cat log)"
contains log "saved in fit.h5.unfinished"
cmp fit.h5 before.h5
cofactor summary fit.h5.unfinished --json | holds '.finished | not'
"${slow[@]}" --resume 2>log
contains log "resuming at iteration"
cofactor summary fit.h5 --json | holds '.model == "mrd" and .finished'
[ ! -e fit.h5.unfinished ]

cofactor fit neuroscale data/a.csv -o rows.h5 --iterations 2 2>log
contains log "training rows verbatim"
