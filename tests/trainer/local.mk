check_PROGRAMS += tests/trainer/api_test tests/trainer/run_test tests/trainer/store_test
nodist_tests_trainer_api_test_SOURCES = tests/trainer/curved.model.c tests/trainer/linear.model.c
tests_trainer_api_test_SOURCES = tests/trainer/api_test.c

dist_check_SCRIPTS += \
	tests/trainer/degenerate.sh \
	tests/trainer/example.sh \
	tests/trainer/faults.sh \
	tests/trainer/host.sh \
	tests/trainer/limits.sh \
	tests/trainer/outputs.sh \
	tests/trainer/released.sh \
	tests/trainer/verbs.sh

EXTRA_DIST += \
	tests/trainer/curved.cof \
	tests/trainer/host.c \
	tests/trainer/linear.cof \
	tests/trainer/released \
	tests/trainer/simulate.sh
