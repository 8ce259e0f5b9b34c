check_PROGRAMS += tests/marginal/marginal_test
dist_check_SCRIPTS += tests/marginal/inputs.sh
EXTRA_DIST += tests/marginal/parts.cof

likelihood_parts = \
	tests/marginal/abilities.model.c \
	tests/marginal/by_gradient.model.c \
	tests/marginal/by_likelihood.model.c \
	tests/marginal/by_updates.model.c \
	tests/marginal/canonical.model.c \
	tests/marginal/factors.model.c \
	tests/marginal/pair.model.c \
	tests/marginal/principal.model.c \
	tests/marginal/surplus.model.c

tests/marginal/%.model.c: tests/marginal/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_marginal_marginal_test_SOURCES = $(likelihood_parts)
tests_marginal_marginal_test_SOURCES = tests/marginal/marginal_test.c
