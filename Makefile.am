# One non-recursive build. Each folder lists its own files in a local.mk.

AM_CPPFLAGS = -I$(top_srcdir) -I$(top_builddir) -D_GNU_SOURCE -DCOF_NO_MAIN \
	$(BLAS_CFLAGS) $(HDF5_CFLAGS) $(JANSSON_CFLAGS) $(LZF_CFLAGS)
# libcofactor may be linked into a shared object, and its calls to itself are still inlined.
AM_CFLAGS = -std=c11 -fno-math-errno -fPIC -fno-semantic-interposition $(OPENMP_CFLAGS) $(WARNINGS)
ARFLAGS = cr

small_libs = $(JANSSON_LIBS) $(CSV_LIBS) $(ZLIB_LIBS) -lm $(LZF_LIBS)
runtime_libs = $(BLAS_LIBS) $(HDF5_LIBS) $(small_libs)

lib_LIBRARIES = libcofactor.a
libcofactor_a_SOURCES =
nobase_pkginclude_HEADERS =

noinst_LIBRARIES = libcompiler.a
libcompiler_a_SOURCES =

bin_PROGRAMS =
cofactor_SOURCES =
check_LIBRARIES =
check_PROGRAMS =
dist_check_SCRIPTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE README.md quickstart pyproject.toml bench bindings docs examples tools

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +

include compiler/emit/kernels/local.mk
include compiler/local.mk
include driver/compare/local.mk
include driver/local.mk
include driver/stack/local.mk
include models/local.mk
include runtime/align/local.mk
include runtime/analyse/local.mk
include runtime/base/local.mk
include runtime/data/local.mk
include runtime/infer/local.mk
include runtime/io/local.mk
include runtime/kernels/local.mk
include runtime/model/local.mk
include runtime/optim/local.mk
include runtime/report/local.mk
include runtime/train/local.mk
include runtime/trainer/local.mk
include tests/align/local.mk
include tests/base/local.mk
include tests/checks/local.mk
include tests/compare/local.mk
include tests/compiler/local.mk
include tests/data/local.mk
include tests/docs/local.mk
include tests/driver/local.mk
include tests/family/local.mk
include tests/fuzz/local.mk
include tests/deep/local.mk
include tests/gp/local.mk
include tests/gradient/local.mk
include tests/infer/local.mk
include tests/local.mk
include tests/marginal/local.mk
include tests/matrix/local.mk
include tests/network/local.mk
include tests/report/local.mk
include tests/scale/local.mk
include tests/structural/local.mk
include tests/topics/local.mk
include tests/trainer/local.mk
include tests/variational/local.mk
