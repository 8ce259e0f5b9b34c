check_PROGRAMS += tests/compiler/compiler_test
tests_compiler_compiler_test_LDADD = libcompiler.a $(LDADD)
dist_check_SCRIPTS += tests/compiler/generated.sh tests/compiler/golden.sh

EXTRA_DIST += tests/compiler/bad tests/compiler/good tests/compiler/layout
