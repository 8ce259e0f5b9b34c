dist_check_SCRIPTS += tests/matrix/options.sh
check_PROGRAMS += tests/matrix/matrix_test
tests_matrix_matrix_test_SOURCES = tests/matrix/matrix_test.c tests/matrix/matrix.h
tests_matrix_matrix_test_LDADD = tests/matrix/libmodels.a $(LDADD)

EXTRA_PROGRAMS = tests/matrix/choose
tests_matrix_choose_LDADD = libcompiler.a
CLEANFILES += tests/matrix/choose$(EXEEXT) tests/matrix/libmodels.a

# Unoptimised, a model compiles in a tenth of a second. libcofactor.a stands for its headers.
tests/matrix/libmodels.a: tests/matrix/choose$(EXEEXT) libcofactor.a
	$(AM_V_GEN)rm -rf $@ $@.d && $(MKDIR_P) $@.d && tests/matrix/choose $@.d && \
	for file in $@.d/*.c; do $(COMPILE) -O0 -g0 -c $$file -o $${file%.c}.o || exit; done && \
	$(AR) $(ARFLAGS) $@ $@.d/*.o && rm -r $@.d
