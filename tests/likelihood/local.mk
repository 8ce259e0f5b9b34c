check_PROGRAMS += tests/likelihood/likelihood_test
dist_check_SCRIPTS += tests/likelihood/inputs.sh
EXTRA_DIST += tests/likelihood/parts.cof

likelihood_parts = \
	tests/likelihood/abilities.model.c \
	tests/likelihood/by_gradient.model.c \
	tests/likelihood/by_likelihood.model.c \
	tests/likelihood/by_updates.model.c \
	tests/likelihood/canonical.model.c \
	tests/likelihood/factors.model.c \
	tests/likelihood/pair.model.c \
	tests/likelihood/principal.model.c \
	tests/likelihood/surplus.model.c

tests/likelihood/%.model.c: tests/likelihood/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_likelihood_likelihood_test_SOURCES = $(likelihood_parts)
tests_likelihood_likelihood_test_SOURCES = tests/likelihood/likelihood_test.c
