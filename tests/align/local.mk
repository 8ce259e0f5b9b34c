check_PROGRAMS += tests/align/align_test
dist_check_SCRIPTS += tests/align/verb.sh
EXTRA_DIST += tests/align/parts.cof

tests/align/%.model.c: tests/align/parts.cof cofactor$(EXEEXT)
	$(emit_part)

tests_align_align_test_SOURCES = tests/align/align_test.c
nodist_tests_align_align_test_SOURCES = tests/align/linked.model.c
