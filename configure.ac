AC_INIT([Cofactor], [0.1.0], [], [cofactor])
AC_CONFIG_SRCDIR([runtime/base/status.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"], [AC_MSG_ERROR([the C compiler needs OpenMP (with clang: libomp-dev)])])

# A release tarball carries the generated scanner and parser, and needs neither tool.
AM_MISSING_PROG([FLEX], [flex])
AM_MISSING_PROG([BISON], [bison])

PKG_CHECK_MODULES([BLAS], [lapacke >= 3.9 openblas >= 0.3.8])
PKG_CHECK_MODULES([HDF5], [hdf5 >= 1.10.7])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.9])
# Debian has no liblzf.a, so the runtime refers to it weakly, and a static trainer goes without.
PKG_CHECK_MODULES([LZF], [liblzf])
LZF_LIBS="-Wl,--push-state,--no-as-needed $LZF_LIBS -Wl,--pop-state"
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
             [AC_MSG_ERROR([libcsv is missing (Debian: libcsv-dev)])])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([make check needs Check (Debian: check)])])

AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out `cofactor build --mpi'])])
have_mpi=no
AS_IF([test "$with_mpi" != no], [
  PKG_CHECK_MODULES([MPI], [ompi-c], [have_mpi=yes], [
    AS_IF([test "$with_mpi" = yes], [AC_MSG_ERROR([Open MPI is missing (Debian: libopenmpi-dev)])])])])
AM_CONDITIONAL([HAVE_MPI], [test $have_mpi = yes])

# COF_IF_LINKS(WHAT, FLAGS, SYMBOL, THEN, ELSE): whether a call of SYMBOL links with FLAGS.
AC_DEFUN([COF_IF_LINKS], [
  AC_MSG_CHECKING([$1])
  cof_libs=$LIBS
  LIBS="$2 $LIBS"
  AC_LINK_IFELSE([AC_LANG_CALL([], [$3])], [cof_links=yes], [cof_links=no])
  LIBS=$cof_libs
  AC_MSG_RESULT([$cof_links])
  AS_IF([test $cof_links = yes], [$4], [$5])])

# A host of the C interface may be a shared object, which cannot hold the archives chosen below.
AC_SUBST([SHARED_LIBS], ["$BLAS_LIBS $HDF5_LIBS"])

# The shared HDF5 and LAPACKE load some thirty other libraries, which takes longer than a small fit.
AC_ARG_ENABLE([archives],
              [AS_HELP_STRING([--disable-archives], [always link HDF5 and LAPACKE as shared libraries])])
AS_IF([test "$enable_archives" != no], [
  hdf5_archive="`$PKG_CONFIG --libs-only-L hdf5` -l:libhdf5.a -lsz -lz -ldl -lm"
  COF_IF_LINKS([whether HDF5 links statically], [$hdf5_archive], [H5Fopen],
               [HDF5_LIBS=$hdf5_archive])
  lapacke_archive="`$PKG_CONFIG --libs-only-L lapacke` -l:liblapacke.a `$PKG_CONFIG --libs openblas`"
  COF_IF_LINKS([whether LAPACKE links statically], [$lapacke_archive], [LAPACKE_dsyevr],
               [BLAS_LIBS=$lapacke_archive])])

# cof_links_statically LIBRARIES: whether a static trainer would link with them, after its own.
# libgfortran, which LAPACK needs, refers to pthread_mutex_destroy weakly and then calls it.
cof_links_statically() {
  static_line="-static $BLAS_LIBS $HDF5_LIBS $JANSSON_LIBS $CSV_LIBS $ZLIB_LIBS $[1] -lm"
  static_line="$static_line -Wl,-u,pthread_mutex_destroy"
  cof_libs=$LIBS
  LIBS="$OPENMP_CFLAGS $static_line $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM(
      [[char H5Fopen(void), LAPACKE_dsyevr(void), json_pack(void), csv_parse(void), gzread(void);]],
      [[return H5Fopen() + LAPACKE_dsyevr() + json_pack() + csv_parse() + gzread();]])],
    [cof_links=yes],
    [cof_links=no
     cof_missing=`sed -n 's/.*undefined reference to .\([[A-Za-z0-9_]]*\).*/\1/p' conftest.err | sort -u`])
  LIBS=$cof_libs
  test $cof_links = yes
}

# HDF5's driver for S3 calls curl and libcrypto, and curl often has no static form. A trainer opens
# local files alone, so those calls are never made, and are bound to abort.
cof_links_without_s3() {
  cof_links_statically "$[1]" && return
  cof_stubs=`echo "$cof_missing" | sed -n -E 's/^(curl_|EVP_|HMAC|SHA256).*/-Wl,--defsym=&=abort/p'`
  test -n "$cof_stubs" && cof_links_statically "$[1] `echo $cof_stubs`"
}

AC_ARG_VAR([STATIC_LIBS], [further libraries that `cofactor build --static' must name])
AC_MSG_CHECKING([how to link a static trainer])
for cof_more in "-lsz -laec -lz -lgfortran -lquadmath" "-lsz -laec -lz -lgfortran" \
    "-lgfortran -lquadmath" -lgfortran \
    "`$PKG_CONFIG --static --libs hdf5 lapacke openblas 2>/dev/null`"; do
  cof_links_without_s3 "$STATIC_LIBS $cof_more" && break
  static_line=
done
AC_MSG_RESULT([${static_line:-no way was found; see STATIC_LIBS in docs/install.md}])
AC_SUBST([STATIC_LINE], [$static_line])

COF_IF_LINKS([whether $CC takes -march=native], [-march=native], [getpid],
             [AC_SUBST([NATIVE_CFLAGS], [-march=native])])

# A wheel runs where no library has its development files. Its command links no trainers, but
# loads each model as a shared object, which needs no more than a C compiler.
AC_ARG_ENABLE([bundle], [AS_HELP_STRING([--enable-bundle], [build the layout of the Python wheel])])
AM_CONDITIONAL([BUNDLE], [test "$enable_bundle" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wstrict-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
