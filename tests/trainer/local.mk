check_PROGRAMS += tests/trainer/run_test
