#!/bin/bash
# Generated C has no warnings under either compiler, whatever the model's names and columns.
# shellcheck source=tests/support/cli.sh
source "$top_srcdir/tests/support/cli.sh"
good=$top_srcdir/tests/compiler/good

number=0
for model in "$good"/linear.cof:{abilities,mixed_types} "$good"/words.cof:main \
    "$good"/nonlinear.cof:{walking,regression,amortised}; do
    cofactor emit "$model" -o "$((++number)).c"
done
for model in 'fa(k=0)' neuroscale guided_autoencoder; do
    cofactor emit "$model" --views x,int -o "$((++number)).c"
done

for compiler in gcc clang; do
    command -v $compiler >/dev/null || continue
    $compiler -std=c11 -D_GNU_SOURCE -fopenmp -Wall -Wextra -Wshadow -Werror -fsyntax-only \
        -I"$top_srcdir" ./*.c
done

# What looks like code in a column's name stays in strings and comments.
contains 3.c 'exit(1)'
grep -v '^#include' 3.c | cc -E -P -xc - | sed -E 's/"([^"\\]|\\.)*"//g' >code
if grep -q exit code; then fail "a column's name became code"; fi
