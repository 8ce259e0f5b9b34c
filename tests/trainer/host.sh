# shellcheck shell=bash
# The C interface inside a shared object, for a host whose numbers have a decimal comma.
. "$top_srcdir/tests/support/cli.sh"
export PKG_CONFIG_PATH=$top_builddir OMP_NUM_THREADS=1
read -ra flags <<<"$(pkg-config --cflags --libs cofactor)"
cofactor emit 'ppca(k=1)' --views a -o model.c
${test_cc:?} -shared -fPIC -DCOF_NO_MAIN "$top_srcdir/tests/trainer/host.c" model.c "${flags[@]}" -o libhost.so
$test_cc "$PWD/libhost.so" "${flags[@]}" -o host
./host C >plain.json 2>log

# localedef complains of the categories that are left out, and writes the rest.
printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' >definition
localedef -c -i definition ./comma 2>/dev/null || [ -f comma/LC_NUMERIC ]
# glibc never frees its copy of LOCPATH.
ASAN_OPTIONS=detect_leaks=0 LOCPATH=$PWD ./host comma >comma.json 2>log
contains log "0,5 warned"
holds "del(.seconds) == $(jq 'del(.seconds)' plain.json)" comma.json
