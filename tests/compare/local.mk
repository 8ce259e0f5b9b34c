check_PROGRAMS += tests/compare/parts_test
tests_compare_parts_test_SOURCES = \
	compiler/driver/compare/folds.c \
	compiler/driver/compare/jobs.c \
	compiler/driver/compare/metric.c \
	compiler/driver/compare/neighbours.c \
	compiler/driver/compare/ridge.c \
	tests/compare/parts_test.c

dist_check_SCRIPTS += \
	tests/compare/choice.sh \
	tests/compare/labels.sh \
	tests/compare/leaks.sh \
	tests/compare/refusals.sh \
	tests/compare/target.sh \
	tests/compare/units.sh
EXTRA_DIST += tests/compare/simulate.bash
