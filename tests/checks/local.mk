check_PROGRAMS += tests/checks/checks_test
EXTRA_DIST += tests/checks/parts.cof

tests/checks/%.model.c: tests/checks/parts.cof cofactor$(EXEEXT)
	$(emit_part)

tests_checks_checks_test_SOURCES = tests/checks/checks_test.c
nodist_tests_checks_checks_test_SOURCES = \
	tests/checks/curved.model.c \
	tests/checks/discrete.model.c \
	tests/checks/heavy.model.c \
	tests/checks/plain.model.c \
	tests/checks/switching.model.c
