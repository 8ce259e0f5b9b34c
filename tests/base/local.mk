check_PROGRAMS += tests/base/numbers_test tests/base/archive_test tests/base/optim_test \
	tests/base/machine_test tests/base/field_test

dist_check_SCRIPTS += tests/base/layers.sh
EXTRA_DIST += compiler/PUBLIC runtime/PUBLIC
