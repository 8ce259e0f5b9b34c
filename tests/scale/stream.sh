# shellcheck shell=bash
# Minibatches, from tables that stay in their files.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
export OMP_NUM_THREADS=1

roles() { cofactor summary "$1" --json | jq -c '[.dimensions[] | select(.role != "off") | .views] | sort'; }
objective() { cofactor summary "$1" --json | jq .objective.value; }

# A linear fit turns the tables into .npy, by sampling without noise at given latent points; and its
# own file then serves as an HDF5 table.
simulate text 6000 1 0.3
cofactor fit 'ibfa(shared=1,private=1)' text -o source.h5 -q
mkdir arrays
cofactor predict source.h5 text/a.csv --target b -o arrays/b.npy -q
edit text/a.csv 'if (NR % 3 == 0) $(2 + NR % 5) = ""; if (NR % 50 == 0) for (d = 2; d <= NF; d++) $d = ""'

for model in 'bayesian_ibfa(k=6)' "$small_gp"; do
    cofactor fit "$model" text --batch 500 -o batches.h5 -q
    [ "$(roles batches.h5)" = '[["a"],["a","b"],["b"]]' ] || fail "$model finds $(roles batches.h5)"
    cofactor summary batches.h5 --json | holds '.converged and .rows == 6000 and .matched_rows == 5880'
    cofactor predict batches.h5 text/a.csv --target b -o predicted.csv -q
    r2 predicted.csv text/b.csv | holds '. > 0.5'
done

# Stochastic variational Bayes ends within a thousandth of a nat a cell of the full sweeps' bound.
cofactor fit 'bayesian_ibfa(k=6)' text --batch 500 -o batches.h5 -q
cofactor fit 'bayesian_ibfa(k=6)' text -o whole.h5 -q
echo "[$(objective batches.h5), $(objective whole.h5)]" | holds '.[0] - .[1] | fabs < 64'

# A file gives the same fit whether it is streamed or, being compressed, read whole.
gzip -c arrays/b.npy >whole.npy.gz
cofactor export source.h5 -o tables -q
for model in 'bayesian_ibfa(k=6)' "$small_gp"; do
    cofactor fit "$model" a=source.h5:/latents/x/mean b=arrays/b.npy:2..5 --batch 500 --iterations 3 -o stored.h5 2>/dev/null
    cofactor fit "$model" a=tables/latents.csv:x.1 b=whole.npy.gz:2..5 --batch 500 --iterations 3 -o loaded.h5 2>/dev/null
    echo "[$(objective stored.h5), $(objective loaded.h5)]" | holds '.[0] / .[1] - 1 | fabs < 1e-3'
done

head -c 100000 arrays/b.npy >short.npy
refuses 1 "short.npy is cut short" cofactor fit bayesian_ibfa a=text/a.csv b=short.npy --batch 500 -o fit.h5
cat >counts.cof <<'COF'
model counts {
  view b
  latent x[2]
  b ~ poisson(linear(x))
}
COF
refuses 1 "arrays/b.npy, row '1': column '1' of view 'b'" cofactor fit counts.cof arrays/b.npy --batch 500 -o fit.h5
