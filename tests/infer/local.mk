check_PROGRAMS += tests/infer/infer_test tests/infer/twins_test
dist_check_SCRIPTS += tests/infer/branches.sh
EXTRA_DIST += tests/infer/parts.cof

query_parts = \
	tests/infer/curved.model.c \
	tests/infer/cycling.model.c \
	tests/infer/moving.model.c \
	tests/infer/plain.model.c \
	tests/infer/sparse.model.c \
	tests/infer/switching.model.c

tests/infer/%.model.c: tests/infer/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_infer_infer_test_SOURCES = $(query_parts)
tests_infer_infer_test_SOURCES = tests/infer/infer_test.c

tests_infer_twins_test_SOURCES = tests/infer/twins_test.c
nodist_tests_infer_twins_test_SOURCES = \
	tests/infer/chained.model.c \
	tests/infer/coupled.model.c \
	tests/infer/plain.model.c \
	tests/infer/pointed.model.c \
	tests/infer/pruned.model.c \
	tests/infer/thread.model.c
