check_PROGRAMS += tests/compare/parts_test
tests_compare_parts_test_SOURCES = \
	driver/compare/folds.c \
	driver/compare/jobs.c \
	driver/compare/metric.c \
	driver/compare/neighbours.c \
	driver/compare/ridge.c \
	driver/stack/features.c \
	driver/stack/forecast.c \
	driver/stack/weights.c \
	tests/compare/parts_test.c

dist_check_SCRIPTS += \
	tests/compare/choice.sh \
	tests/compare/labels.sh \
	tests/compare/leaks.sh \
	tests/compare/pooled.sh \
	tests/compare/refusals.sh \
	tests/compare/stack.sh \
	tests/compare/target.sh \
	tests/compare/units.sh
EXTRA_DIST += tests/compare/simulate.bash
