check_PROGRAMS += tests/infer/infer_test
EXTRA_DIST += tests/infer/parts.cof

query_parts = \
	tests/infer/curved.model.c \
	tests/infer/moving.model.c \
	tests/infer/plain.model.c \
	tests/infer/sparse.model.c \
	tests/infer/switching.model.c

tests/infer/%.model.c: tests/infer/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_infer_infer_test_SOURCES = $(query_parts)
tests_infer_infer_test_SOURCES = tests/infer/infer_test.c
