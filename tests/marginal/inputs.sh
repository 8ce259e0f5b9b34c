# shellcheck shell=bash
# A regression on an input that never varies is a fit of the means alone.
. "$top_srcdir/tests/support/cli.sh"

printf 'model m {\n  view y\n  input t\n  y ~ normal(linear(t))\n}\n' >m.cof
printf 'id,a\nr1,1\nr2,3\nr3,1\nr4,3\n' >y.csv
printf 'id,t\nr1,p\nr2,p\nr3,p\nr4,p\n' >t.csv
cofactor fit m.cof y.csv t.csv -o f.h5 >summary.txt 2>log
contains log "input 't': left out 1 column"
# Four cells, each one sd from their mean: -2 (log(2 pi) + 1).
cofactor summary f.h5 --json | holds '(.objective.value + 5.675754 | fabs) < 1e-5'
