# shellcheck shell=bash
# MPI, with all ranks on this machine.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
[ -f "$top_builddir/libcofactor_mpi.a" ] && command -v mpirun >/dev/null || exit 77
export OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 CK_FORK=no
export ASAN_OPTIONS=detect_leaks=0 PKG_CONFIG_PATH=$top_builddir # Open MPI frees little at its end
ranks() { timeout 600 mpirun --oversubscribe --mca btl self,vader --mca mpi_yield_when_idle 1 -n "$@"; }

# The same sums and gradients, under each engine.
for map in 'linear(x)' 'linear(x, prior = ard)' 'gp(x, inducing = 8)'; do
    printf 'model spread {\n  view a, b\n  latent x[2]\n  a, b ~ normal(%s)\n}\n' "$map" >spread.cof
    cofactor emit spread.cof -o spread.c
    # shellcheck disable=SC2046
    ${test_cc:?} -D_GNU_SOURCE -DCOF_NO_MAIN "$top_srcdir/tests/scale/sums.c" spread.c \
        "$top_builddir/tests/libsupport.a" $(pkg-config --cflags --libs cofactor ompi-c check) -o sums
    for count in 1 2 4; do ranks $count ./sums; done
done

roles() { ./trainer summary "$1" --json | jq -c '[.dimensions[] | select(.role != "off") | .views] | sort'; }
objective() { ./trainer summary "$1" --json | jq .objective.value; }
near() { echo "[$(objective "$1"), $(objective "$2")]" | holds ".[0] / .[1] - 1 | fabs < $3"; }

simulate data 101
edit data/a.csv 'if (NR % 3 == 0) $(2 + NR % 5) = ""'
cut -d, -f1,2 data/b.csv | sed '1s/b1/time/' >data/time.csv
sed '1s/time/sequence/' data/time.csv >data/sequence.csv
edit data/time.csv '$2 = NR'
edit data/sequence.csv '$2 = NR * NR % 7'

# Whole fits find the same roles, and hold every row in its place.
for model in 'ibfa(shared=1,private=1)' 'mrd_dynamics(k=3,inducing=10)' bayesian_ibfa "$small_gp"; do
    cofactor build "$model" --views a,b --mpi -o trainer
    ./trainer fit data --restarts 2 -o one.h5 -q 2>/dev/null
    for count in 2 4; do
        ranks $count ./trainer fit data --restarts 2 -o several.h5 2>log
        [ "$(grep -c 'saved in' log)" = 1 ] || fail "$count ranks said: $(cat log)"
        [ "$(roles several.h5)" = "$(roles one.h5)" ] || fail "$model: $count ranks find $(roles several.h5)"
        near one.h5 several.h5 0.05
    done
    for fit in one several; do
        ./trainer export $fit.h5 -o $fit -q
        ./trainer sample $fit.h5 --latent $fit/latents.csv --mean -o $fit -q
    done
    r2 several/b.csv one/b.csv | holds '. > 0.99'
done
ranks 2 ./trainer fit data --batch 40 -o batches.h5 -q
[ "$(roles batches.h5)" = "$(roles one.h5)" ] || fail "minibatches find $(roles batches.h5)"

# A rank is killed after a checkpoint. The same ranks then end as an unbroken run does, and others
# go on from the same place.
settings=(data --restarts 3 --iterations 150)
ranks 2 ./trainer fit "${settings[@]}" -o unbroken.h5 2>/dev/null
# shellcheck disable=SC2016
ranks 2 bash -c 'echo $$ >"pid$OMPI_COMM_WORLD_RANK"; exec "$@"' _ \
    ./trainer fit "${settings[@]}" -o killed.h5 --checkpoint 0 2>/dev/null &
while [ ! -e killed.h5 ] && kill -0 $! 2>/dev/null; do sleep 0.01; done
sleep 0.3
kill -KILL "$(cat pid1)"
! wait $! || fail "the run survived the loss of a rank"
for count in 2 1 3; do
    cp killed.h5 resumed.h5
    ranks $count ./trainer fit "${settings[@]}" -o resumed.h5 --resume 2>log
    contains log "resuming at iteration"
    near resumed.h5 unbroken.h5 "$([ $count = 2 ] && echo 1e-15 || echo 0.02)"
done

# mpirun passes SIGUSR1 on, and waits for the ranks to save.
mpirun --oversubscribe --mca btl self,vader --mca mpi_yield_when_idle 1 -n 2 \
    ./trainer fit data --restarts 1000 -o stopped.h5 --checkpoint 0 2>log &
while [ ! -e stopped.h5 ] && kill -0 $! 2>/dev/null; do sleep 0.01; done
kill -USR1 $!
! wait $! || fail "the run did not stop"
contains log "interrupted after"

# One message, whether all ranks meet the fault or one alone does.
one_error() { [ "$(grep -c 'error:' refused.err)" = 1 ] || fail "the ranks said: $(cat refused.err)"; }
refuses 1 "cannot write absent/fit.h5" ranks 3 ./trainer fit data -o absent/fit.h5
one_error
refuses 1 "on rank 1: " ranks 1 ./trainer fit data -o fit.h5 : -n 1 ./trainer fit data c=lost.csv -o fit.h5
one_error
refuses 2 "excludes --static" cofactor build fa --views a --mpi --static -o trainer
