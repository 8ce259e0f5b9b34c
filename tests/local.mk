# A test is a Check program (NAME_test.c) or a shell script that uses tests/support/cli.sh.
TESTS = $(check_PROGRAMS) $(dist_check_SCRIPTS)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash

# Tests share one cache of trainers.
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)' \
	XDG_CACHE_HOME='$(abs_top_builddir)/tests/cache' test_cc='$(CC)';

check_LIBRARIES += tests/libsupport.a
tests_libsupport_a_SOURCES = tests/support/support.c tests/support/support.h \
	tests/support/fits.c tests/support/fits.h tests/support/gradient.c tests/support/gradient.h
EXTRA_DIST += tests/support/cli.sh

LDADD = tests/libsupport.a libcofactor.a $(runtime_libs) $(CHECK_LIBS)

# To test generated code, list NAME.model.c in a program's nodist_ sources, and NAME.cof in
# EXTRA_DIST. It defines `const cof_model cof_model_MODEL`.
%.model.c: %.cof cofactor$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./cofactor emit $< -o $@ --force

# The recipe for DIR/%.model.c from the model of that name in a file of several.
emit_part = $(AM_V_GEN)$(MKDIR_P) $(@D) && ./cofactor emit $<:$* -o $@ --force

clean-local:
	rm -rf tests/cache tests/*/*.model.c
