check_PROGRAMS += tests/scale/batches_test
EXTRA_DIST += tests/scale/parts.cof

scale_parts = \
	tests/scale/counts.model.c \
	tests/scale/smooth.model.c

tests/scale/%.model.c: tests/scale/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_scale_batches_test_SOURCES = $(scale_parts)
tests_scale_batches_test_SOURCES = tests/scale/batches_test.c

dist_check_SCRIPTS += tests/scale/ranks.sh tests/scale/stream.sh
EXTRA_DIST += tests/scale/sums.c
