#!/bin/bash
# A training option that the solver has no use for is refused.
# shellcheck source=tests/support/cli.sh
source "$top_srcdir/tests/support/cli.sh"

awk 'BEGIN { print "p,q,r"; for (n = 1; n <= 40; n++) print sin(n) "," sin(n) + cos(3 * n) "," cos(n) }' >y.csv
cat >updates.cof <<'END'
model updates {
  view y
  latent x[1]
  y ~ normal(linear(x, prior = ard))
  train(optimiser = scg)
}
END

refuses 2 "have no optimiser" cofactor fit updates.cof y.csv -o fit.h5
refuses 2 "have no optimiser" cofactor fit updates.cof y.csv --batch 10 -o fit.h5
cofactor fit updates.cof y.csv --optimiser auto -o fit.h5 -q
refuses 2 "not adam" cofactor fit 'ppca(k=1)' y.csv --optimiser adam -o other.h5
sed 's/, prior = ard//; s/optimiser = scg/batch = 10/' updates.cof >marginal.cof
refuses 1 "leave out the model's 'batch'" cofactor fit marginal.cof y.csv -o other.h5
