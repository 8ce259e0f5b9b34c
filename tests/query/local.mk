check_PROGRAMS += tests/query/query_test
EXTRA_DIST += tests/query/parts.cof

query_parts = \
	tests/query/curved.model.c \
	tests/query/moving.model.c \
	tests/query/plain.model.c \
	tests/query/sparse.model.c \
	tests/query/switching.model.c

tests/query/%.model.c: tests/query/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_query_query_test_SOURCES = $(query_parts)
tests_query_query_test_SOURCES = tests/query/query_test.c
