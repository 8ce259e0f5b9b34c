check_PROGRAMS += tests/trainer/run_test tests/trainer/store_test
