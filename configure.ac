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

PKG_CHECK_MODULES([BLAS], [lapacke openblas])
PKG_CHECK_MODULES([HDF5], [hdf5])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([ZLIB], [zlib])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
             [AC_MSG_ERROR([libcsv is missing (Debian: libcsv-dev)])])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([make check needs Check (Debian: check)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wstrict-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
