# shellcheck shell=bash
# Threads, and limits on the address space.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
unset OMP_NUM_THREADS OMP_WAIT_POLICY GOMP_SPINCOUNT OPENBLAS_NUM_THREADS
simulate data 300
cofactor build "$small_gp" --views a,b -o trainer

# With nothing in the environment, waiting threads soon sleep.
OMP_DISPLAY_ENV=verbose ./trainer --help >/dev/null 2>settings
grep -qE "GOMP_SPINCOUNT ?= ?'[0-9]{1,4}'|KMP_BLOCKTIME ?= ?'0" settings || fail "it spins: $(cat settings)"

# One thread is one, and a BLAS with a pool of its own is told so. The fit waits at the pipe.
mkfifo pipe
OPENBLAS_NUM_THREADS=4 ./trainer fit a=pipe data/b.csv -o fit.h5 --threads 1 --iterations 2 2>/dev/null &
{
    grep -qE '^Threads:\s+1$' "/proc/$!/status"
    grep -qzx OPENBLAS_NUM_THREADS=1 "/proc/$!/environ"
    cat data/a.csv
} >pipe
wait $!

# The sanitisers map terabytes.
! grep -q -e -fsanitize "$top_builddir/cofactor.pc" || exit 0
capped() (ulimit "$1" "$2" && timeout -s KILL 100 "${@:3}")
fit=(./trainer fit data -o fit.h5 --iterations 2 -q)
refuses 1 "raise the limit" capped -v 150000 "${fit[@]}"
for kilobytes in 300000 450000 1100000 2000000; do
    capped -v $kilobytes "${fit[@]}" 2>log
    capped -v $kilobytes "${fit[@]}" --threads 8 2>log
    contains log "of the 8 threads"
done
capped -d 300000 "${fit[@]}" 2>log
refuses 1 "is available" capped -v 300000 ./trainer sample fit.h5 --rows 700000 -o drawn
