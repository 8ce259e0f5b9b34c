check_PROGRAMS += tests/family/family_test tests/family/student_test
EXTRA_DIST += tests/family/parts.cof

tests/family/%.model.c: tests/family/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_family_student_test_SOURCES = \
	tests/family/bent.model.c \
	tests/family/curve.model.c \
	tests/family/fragile.model.c \
	tests/family/layered.model.c \
	tests/family/maps.model.c \
	tests/family/plain.model.c \
	tests/family/robust.model.c \
	tests/family/straight.model.c
tests_family_student_test_SOURCES = tests/family/student_test.c

check_PROGRAMS += tests/family/recovery_test
dist_check_SCRIPTS += tests/family/counts.sh
nodist_tests_family_recovery_test_SOURCES = \
	tests/family/at_risk.model.c \
	tests/family/every_map.model.c \
	tests/family/ratings.model.c \
	tests/family/totals.model.c \
	tests/family/unexposed.model.c
tests_family_recovery_test_SOURCES = tests/family/recovery_test.c
