check_PROGRAMS += tests/data/binary_test tests/data/coding_test tests/data/hdf5_test tests/data/number_test \
	tests/data/source_test tests/data/text_test

data_files = tests/data/files.c tests/data/files.h
tests_data_binary_test_SOURCES = tests/data/binary_test.c $(data_files)
tests_data_coding_test_SOURCES = tests/data/coding_test.c $(data_files)
tests_data_hdf5_test_SOURCES = tests/data/hdf5_test.c $(data_files)
tests_data_source_test_SOURCES = tests/data/source_test.c $(data_files)
tests_data_text_test_SOURCES = tests/data/text_test.c $(data_files)

dist_check_SCRIPTS += tests/data/advice.sh
