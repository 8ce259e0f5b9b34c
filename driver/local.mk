bin_PROGRAMS += cofactor
cofactor_SOURCES += \
	driver/cache.c \
	driver/cache.h \
	driver/configured.h \
	driver/files.c \
	driver/files.h \
	driver/home.c \
	driver/home.h \
	driver/main.c \
	driver/manual.c \
	driver/model_verbs.c \
	driver/models.c \
	driver/models.h \
	driver/trainer_verbs.c \
	driver/verbs.h \
	driver/toolchain.c \
	driver/toolchain.h \
	driver/words.c \
	driver/words.h
nodist_cofactor_SOURCES = driver/configured.c
cofactor_LDADD = libcompiler.a libcofactor.a $(runtime_libs)

# `compare` loads models as shared objects, which find the whole runtime in the command.
cofactor_LDFLAGS = -rdynamic -Wl,--whole-archive,libcofactor.a,--no-whole-archive \
	-Wl,--unresolved-symbols=ignore-in-object-files

# Generated C may contract a * b + c, which -std=c11 alone would forbid.
model_cflags = -D_GNU_SOURCE -std=c11 -O2 -ffp-contract=fast -fno-math-errno

if BUNDLE
trainer_cflags = $(model_cflags) -fopenmp-simd
else
trainer_library = libcofactor.a
trainer_cflags = $(BLAS_CFLAGS) $(JANSSON_CFLAGS) $(CPPFLAGS) $(model_cflags) $(OPENMP_CFLAGS) $(CFLAGS)
trainer_ldflags = $(LDFLAGS)
trainer_libs = $(runtime_libs) $(LIBS)
trainer_static_libs = $(if $(STATIC_LINE),$(STATIC_LINE) $(LIBS))
endif

installed_folders = "$(libdir)" "$(pkgincludedir)" "$(pkgdatadir)/models"
configured = $(SHELL) $(srcdir)/driver/configured.sh

driver/configured.c: driver/configured.sh Makefile $(nobase_pkginclude_HEADERS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	echo '#include "driver/configured.h"' && \
	$(configured) version $(PACKAGE_VERSION) && \
	$(configured) cc $(CC) && \
	$(configured) cflags $(trainer_cflags) && \
	$(configured) native_cflags $(NATIVE_CFLAGS) && \
	$(configured) ldflags $(trainer_ldflags) && \
	$(configured) library $(trainer_library) && \
	$(configured) libs $(trainer_libs) && \
	$(configured) mpi_libs $(MPI_LIBS) && \
	$(configured) static_libs $(trainer_static_libs) && \
	$(configured) headers "$$(cat $(filter %.h,$^) | sha256sum)" && \
	$(configured) build_folders . "$(abs_top_srcdir)" "$(abs_top_srcdir)/models" && \
	$(configured) installed_folders $(installed_folders) && \
	set -- && for folder in $(installed_folders); do \
		set -- "$$@" "$$(realpath -ms --relative-to="$(bindir)" "$$folder")"; done && \
	$(configured) relative_folders "$$@"; } >$@.new && mv $@.new $@

CLEANFILES += driver/configured.c
EXTRA_DIST += driver/configured.sh

man1_MANS = cofactor.1
cofactor.1: cofactor$(EXEEXT)
	$(AM_V_GEN)./cofactor help --man >$@.new && mv $@.new $@
CLEANFILES += cofactor.1

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = driver/completion/cofactor

# $(call pkgconfig,CFLAGS,LIBS). pkg-config prefers the uninstalled file, if it is told of the
# build folder.
pkgconfig = printf '%s\n' 'prefix=$(prefix)' 'libdir=$(libdir)' 'includedir=$(includedir)' \
	'cc=$(CC)' '' \
	'Name: $(PACKAGE_NAME)' 'Description: Runtime for models compiled by cofactor' \
	'Version: $(PACKAGE_VERSION)' \
	'Cflags: $(1) $(BLAS_CFLAGS) $(OPENMP_CFLAGS) -ffp-contract=fast -fno-math-errno' \
	'Libs: $(2) -lcofactor $(OPENMP_CFLAGS) $(filter -fsanitize%,$(CFLAGS)) $(LDFLAGS) $(SHARED_LIBS) $(small_libs)' >$@

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = cofactor.pc
noinst_DATA = cofactor-uninstalled.pc
cofactor.pc: Makefile
	$(AM_V_GEN)$(call pkgconfig,-I$${includedir}/$(PACKAGE),-L$${libdir})
cofactor-uninstalled.pc: Makefile
	$(AM_V_GEN)$(call pkgconfig,-I$(abs_top_srcdir) -I$(abs_top_srcdir)/runtime/trainer,-L$(abs_top_builddir))
CLEANFILES += cofactor.pc cofactor-uninstalled.pc
