check_PROGRAMS += tests/gradient/terms_test tests/gradient/time_test tests/gradient/engine_test \
	tests/gradient/recovery_test tests/gradient/precondition_test
EXTRA_DIST += tests/gradient/parts.cof tests/gradient/parts.h

gradient_parts = \
	tests/gradient/families.model.c \
	tests/gradient/layered.model.c \
	tests/gradient/moving.model.c \
	tests/gradient/points.model.c \
	tests/gradient/pooled.model.c \
	tests/gradient/seasonal.model.c \
	tests/gradient/shaped.model.c \
	tests/gradient/sources.model.c \
	tests/gradient/still.model.c \
	tests/gradient/unmixed.model.c

recovery_parts = \
	tests/gradient/any_sources.model.c \
	tests/gradient/curve.model.c \
	tests/gradient/cycling.model.c \
	tests/gradient/planted.model.c \
	tests/gradient/season.model.c \
	tests/gradient/straight.model.c

tests/gradient/%.model.c: tests/gradient/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_gradient_terms_test_SOURCES = $(gradient_parts)
tests_gradient_terms_test_SOURCES = tests/gradient/terms_test.c
nodist_tests_gradient_time_test_SOURCES = $(gradient_parts)
tests_gradient_time_test_SOURCES = tests/gradient/time_test.c
nodist_tests_gradient_engine_test_SOURCES = $(gradient_parts)
tests_gradient_engine_test_SOURCES = tests/gradient/engine_test.c
nodist_tests_gradient_recovery_test_SOURCES = $(recovery_parts)
tests_gradient_recovery_test_SOURCES = tests/gradient/recovery_test.c
nodist_tests_gradient_precondition_test_SOURCES = tests/gradient/curved.model.c
tests_gradient_precondition_test_SOURCES = tests/gradient/precondition_test.c
