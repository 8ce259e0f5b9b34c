check_PROGRAMS += tests/base/numbers_test tests/base/archive_test tests/base/optim_test \
	tests/base/machine_test tests/base/field_test
