# shellcheck shell=bash
# Kills, interruptions, full disks and files that are not what they seem.
# KILLS=20 kills each engine twenty times.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
export OMP_NUM_THREADS=1

simulate data 60
simulate other 60 2
simulate gaps 60
edit gaps/a.csv 'if (NR % 3 == 0) $(2 + NR % 5) = ""'
simulate counts 60
edit counts/a.csv 'for (d = 2; d <= NF; d++) $d = int(4 * exp($d))'
rm counts/b.csv

stamp() { stat -c '%i %y' "$1" 2>/dev/null || true; }

# signal_fit SIGNAL FIT ARGUMENTS...: resumes FIT, and sends the signal soon after its next
# checkpoint. A checkpoint at every step slows the run, and most signals then land in one.
signal_fit() {
    local signal=$1 fit=$2 before pid
    shift 2
    before=$(stamp "$fit")
    cofactor fit "$@" -o "$fit" --resume --checkpoint 0 2>signalled.log &
    pid=$!
    while [ "$(stamp "$fit")" = "$before" ] && kill -0 $pid 2>/dev/null; do sleep 0.005; done
    sleep "0.0$((RANDOM % 10))$((RANDOM % 10))"
    kill "-$signal" $pid 2>/dev/null || true
    status=0
    wait $pid 2>/dev/null || status=$?
}

same_result() {
    for fit in "$1" "$2"; do
        rm -rf "$fit.tables"
        cofactor export "$fit" -o "$fit.tables" -q
        cofactor summary "$fit" --json | jq 'del(.seconds)' >"$fit.tables/summary.json"
    done
    diff -r "$1.tables" "$2.tables" >difference || fail "$1 differs: $(head -c 1500 difference)"
}

survives_kills() {
    rm -f killed.h5
    cofactor fit "$@" -o unbroken.h5 -q 2>/dev/null
    for ((kill = 0; kill < ${KILLS:-3}; kill++)); do
        signal_fit KILL killed.h5 "$@"
        [ $status = 137 ] || fail "$1 ended with status $status: $(cat signalled.log)"
    done
    cofactor fit "$@" -o killed.h5 --resume 2>resumed.log
    contains resumed.log "resuming at iteration"
    same_result killed.h5 unbroken.h5
}

scale=$((${KILLS:-3} / 3))
settings=("$small_gp" data --restarts $((3 * scale)) --iterations 150)
survives_kills ibfa gaps --restarts $((3 * scale)) --iterations 150
survives_kills bayesian_ibfa gaps --restarts $((10 * scale))
survives_kills lda counts --restarts $((10 * scale))
survives_kills 'autoencoder(hidden=[8])' data/a.csv --restarts $((3 * scale)) --iterations 150
survives_kills "${settings[@]}"

# Ctrl-C and SIGTERM leave a fit that answers questions, and that can be finished.
for signal in INT TERM; do
    signal_fit $signal stopped.h5 "${settings[@]}"
    [ $status = 130 ] || fail "SIG$signal gave status $status: $(cat signalled.log)"
    contains signalled.log "add --resume"
done
cofactor summary stopped.h5 --json | holds '(.converged | not) and (.warnings | any(test("--resume")))'
cofactor predict stopped.h5 other --target b -o early.csv 2>early.log
all_numbers early.csv
contains early.log "has not finished training"

cp stopped.h5 before.h5
refuses 1 "stopped.h5 was trained on other data" cofactor fit "$small_gp" other -o stopped.h5 --resume
refuses 1 "stopped.h5 is a fit of another model" cofactor fit ibfa data -o stopped.h5 --resume
refuses 1 "was begun with --seed 1" cofactor fit "$small_gp" data -o stopped.h5 --resume --seed 2
cmp stopped.h5 before.h5
cofactor fit "$small_gp" data -o stopped.h5 --resume -q 2>/dev/null
same_result stopped.h5 unbroken.h5
cofactor fit "$small_gp" data -o stopped.h5 --resume 2>again.log
contains again.log "has finished already"

# An output that cannot be written is found before the tables are read.
echo 'not, a, table' >>other/b.csv
refuses 1 "cannot write absent/fit.h5" cofactor fit ibfa other -o absent/fit.h5
refuses 1 "cannot write data" cofactor fit ibfa other -o data
refuses 2 "would be lost" cofactor fit ibfa data -o data/a.csv

# A limit on the size of files stands for a full disk.
with_full_disk() (ulimit -f 4 && "$@")
mkdir disk
cofactor fit ibfa data -o disk/fit.h5 -q 2>/dev/null
cp disk/fit.h5 before.h5
refuses 1 "cannot write disk/fit.h5" with_full_disk cofactor fit ibfa gaps -o disk/fit.h5
refuses 1 "cannot write disk/fit.h5" with_full_disk cofactor fit ibfa gaps -o disk/fit.h5 --checkpoint 0
cmp disk/fit.h5 before.h5
[ "$(ls -A disk)" = fit.h5 ] || fail "a failed write left $(ls -A disk)"
refuses 1 "cannot write" bash -c 'cofactor summary before.h5 >/dev/full'

head -c 3000 before.h5 >short.h5
refuses 1 "short.h5 is truncated" cofactor summary short.h5
refuses 1 "short.h5 is truncated" cofactor fit ibfa data -o short.h5 --resume
refuses 1 "data/a.csv is not a Cofactor fit" cofactor summary data/a.csv
