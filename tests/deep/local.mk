check_PROGRAMS += tests/deep/layers_test
dist_check_SCRIPTS += tests/deep/verbs.sh
EXTRA_DIST += tests/deep/parts.cof

tests/deep/%.model.c: tests/deep/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_deep_layers_test_SOURCES = \
	tests/deep/exact_step.model.c \
	tests/deep/step.model.c \
	tests/deep/straight.model.c \
	tests/deep/three.model.c \
	tests/deep/tiny.model.c \
	tests/deep/two.model.c
tests_deep_layers_test_SOURCES = tests/deep/layers_test.c
