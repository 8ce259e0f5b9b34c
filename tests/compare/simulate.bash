# shellcheck shell=bash
# simulate FOLDER ROWS SEED: views a and b of six columns that load on two factors, with noise of
# standard deviation 0.3, and labels that give the sign of the first factor.
simulate() {
    mkdir -p "$1"
    awk -v folder="$1" -v rows="$2" -v state="$3" '
        function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
        function normal() { return sqrt(-2 * log(uniform())) * cos(6.283185307 * uniform()) }
        function write_row(file, turn,    d, line) {
            for (d = 1; d <= 6; d++)
                line = line "," x * cos(d + turn) + y * sin(d + turn) + 0.3 * normal()
            print "r" n line > file
        }
        BEGIN {
            print "id,a1,a2,a3,a4,a5,a6" > (folder "/a.csv")
            print "id,b1,b2,b3,b4,b5,b6" > (folder "/b.csv")
            print "id,side" > (folder "/labels.csv")
            for (n = 1; n <= rows; n++) {
                x = normal(); y = normal()
                write_row(folder "/a.csv", 0); write_row(folder "/b.csv", 0.5)
                print "r" n "," (x > 0 ? "east" : "west") > (folder "/labels.csv")
            }
        }'
}
