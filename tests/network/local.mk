check_PROGRAMS += tests/network/network_test
EXTRA_DIST += tests/network/parts.cof

network_parts = \
	tests/network/amortised.model.c \
	tests/network/denoising.model.c \
	tests/network/guided.model.c \
	tests/network/linear_code.model.c \
	tests/network/scaled.model.c

tests/network/%.model.c: tests/network/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_network_network_test_SOURCES = $(network_parts)
tests_network_network_test_SOURCES = tests/network/network_test.c
