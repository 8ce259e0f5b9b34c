#!/bin/bash
# Held-out rows are held out: a file has one role, and test rows are new.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 40 1
simulate new 20 2
export CC=false
accepts() { refuses 1 'every model failed' cofactor compare "$@"; } # it got as far as compiling

# The target among the predictors: by another spelling, a link, a copy, or some of its columns.
ln -s data/b.csv link.csv
cp data/b.csv copy.csv
for twin in ./data/../data/b.csv link.csv copy.csv data/b.csv:b2..b3; do
    refuses 1 'predicted from itself' cofactor compare fa data "c=$twin" --target b
done
refuses 1 "column 'side'" cofactor compare guided_autoencoder data label=data/labels.csv --target labels
refuses 1 'as in x=data/a.csv:-a6' cofactor compare fa x=data/a.csv y=data/a.csv:a6 --target y
accepts fa x=data/a.csv:-a6 y=data/a.csv:a6 --target y
refuses 1 'predicted from itself' cofactor compare fa x=data/a.csv:a1..a4 y=data/a.csv:a4..a6

# A file that is named has that role alone, though its folder is given too.
accepts fa data y=link.csv --target y
contains refused.err 'skipped data/b.csv'
awk -F, '{ print $1 "," (NR == 1 ? "site" : NR % 4) }' data/a.csv >data/site.csv
for option in --group --folds; do
    accepts fa data "$option" ./data/site.csv
    contains refused.err 'skipped data/site.csv'
    refuses 1 'also be a predictor' cofactor compare fa data/{a,b,site}.csv --target b "$option" data/site.csv
    refuses 1 'also be the target' cofactor compare fa data/{a,labels}.csv --target labels "$option" data/labels.csv
done
accepts fa data --group data/site.csv --folds data/site.csv
refuses 1 'keeps together' cofactor compare fa data --group data/site.csv --folds data/labels.csv
rm data/site.csv

# Test rows may reuse the training rows' ids, but not be those rows, under any ids.
accepts fa data --test new --target b
refuses 1 '40 of the 40 repeat' cofactor compare fa data --test data
mkdir one renamed
for view in a b; do
    { cat new/$view.csv && tail -n 1 data/$view.csv; } >one/$view.csv
    sed 's/^r/t/; 12,$d' data/$view.csv >renamed/$view.csv
done
refuses 1 "1 of the 21 repeat one, as test row 'r40'" cofactor compare fa data --test one --target b
refuses 1 "'t1' does training row 'r1'" cofactor compare fa data --test renamed --target b

# Rows of a few 0/1 columns agree by chance.
for folder in data new; do
    mkdir coarse_$folder
    for view in a b; do
        awk -F, '{ print $1 "," (NR == 1 ? $2 "," $3 : ($2 > 0) "," ($3 > 0)) }' $folder/$view.csv \
            >coarse_$folder/$view.csv
    done
done
accepts fa coarse_data --test coarse_new --target b
if grep -q overlap refused.err; then fail "chance was taken for a copy"; fi
