#!/bin/sh
# Usage: bench/psi2.sh BUILD_FOLDER [COMPILER_FLAG...]
# Builds bench/psi2.c as a trainer is built, for this processor or with the flags given
# (-march=x86-64-v3 is the AVX2 path, and -march=x86-64 the plain one), and runs it.
set -eu
build=$1
shift
[ $# -gt 0 ] || set -- -march=native
root=$(dirname "$0")/..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$build/cofactor" emit "$root/bench/psi2.cof" -o "$scratch/model.c"
# The libraries are a list of words.
# shellcheck disable=SC2046
"${CC:-cc}" -std=c11 -O2 -ffp-contract=fast -fno-math-errno -fopenmp "$@" -D_GNU_SOURCE \
    -DCOF_NO_MAIN -I"$root" "$root/bench/psi2.c" "$scratch/model.c" "$build/libcofactor.a" \
    $(pkg-config --libs lapacke openblas) -lm -o "$scratch/psi2"
"$scratch/psi2"
