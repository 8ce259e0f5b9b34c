check_PROGRAMS += tests/fuzz/fit_test tests/fuzz/model_test tests/fuzz/npy_test \
	tests/fuzz/table_test
EXTRA_DIST += tests/fuzz/corpus tests/fuzz/run tests/fuzz/curved.cof tests/fuzz/documents.cof \
	tests/fuzz/mixed.cof tests/fuzz/network.cof tests/fuzz/pattern.cof

# The main of replay.c gives way to libFuzzer's, when `run` links with that.
check_LIBRARIES += tests/fuzz/libfuzz.a
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/replay.c

fuzz_libs = tests/fuzz/libfuzz.a libcofactor.a $(runtime_libs)
tests_fuzz_fit_test_LDADD = $(fuzz_libs)
tests_fuzz_model_test_LDADD = libcompiler.a $(fuzz_libs)
tests_fuzz_npy_test_LDADD = $(fuzz_libs)
tests_fuzz_table_test_LDADD = $(fuzz_libs)
tests_fuzz_fit_test_SOURCES = tests/fuzz/fit_test.c
nodist_tests_fuzz_fit_test_SOURCES = tests/fuzz/curved.model.c tests/fuzz/documents.model.c \
	tests/fuzz/mixed.model.c tests/fuzz/network.model.c tests/fuzz/pattern.model.c
