check_PROGRAMS += tests/family/family_test
