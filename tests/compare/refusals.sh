#!/bin/bash
# Faults that are found before anything is compiled.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 20 1
export CC=false

refuses 2 'needs a MODEL' cofactor compare data --set k=2
refuses 2 'needs DATA' cofactor compare fa ibfa
refuses 1 "did you mean 'ibfa'" cofactor compare fa ibfaa data
refuses 2 "none of the models has a parameter 'size'" cofactor compare fa ibfa data --set size=2
refuses 2 'is no range' cofactor compare fa data --set k=8..1
refuses 2 'empty value' cofactor compare fa data --set k=1,,2
refuses 2 'more than 1000 variants' cofactor compare ibfa data --set shared=1..40 --set private=1..40
refuses 2 '--metric takes' cofactor compare fa data --metric euclidean:0
refuses 2 'not both' cofactor compare fa data --folds 3 --test data
refuses 2 '--folds takes a whole number' cofactor compare fa data --folds 1
refuses 2 'is also an input' cofactor compare fa data -o data/a.csv
refuses 1 "cannot write 'nowhere/page.html'" cofactor compare fa data --report nowhere/page.html
refuses 1 'choose from a, b, labels' cofactor compare fa data --target c
refuses 1 "none of the models can use 'labels'" cofactor compare fa data/a.csv data/labels.csv
refuses 1 'a multiple of 4 columns' cofactor compare fa data --target b --metric euclidean:4
refuses 1 'not a number' cofactor compare fa data --target labels --metric rmse
refuses 1 'too many for classes' cofactor compare fa data --target b --metric accuracy
refuses 1 "have no 'b' to score against" cofactor compare fa data --target b --test data/a.csv
refuses 1 'lacks the columns' cofactor compare fa data --test a=data/b.csv
refuses 1 'takes one column' cofactor compare fa data --group data/a.csv

sed '5s/,[^,]*$/,lost/' data/a.csv >typo.csv
refuses 1 "typo.csv:5: column 'a6' holds 'lost'" cofactor compare fa data --test a=typo.csv
sed 's/east/west/' data/labels.csv >same.csv
refuses 1 'at least two groups' cofactor compare fa data --group same.csv
refuses 1 'none to train on' cofactor compare fa data --folds same.csv

refuses 1 "every model failed" cofactor compare fa data
contains refused.out "the C compiler 'false'"
