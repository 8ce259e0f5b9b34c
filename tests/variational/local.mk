check_PROGRAMS += tests/variational/ascent_test tests/variational/bound_test
updates_world = tests/variational/world.c tests/variational/world.h
tests_variational_ascent_test_SOURCES = tests/variational/ascent_test.c $(updates_world)
tests_variational_bound_test_SOURCES = tests/variational/bound_test.c $(updates_world)
dist_check_SCRIPTS += tests/variational/defaults.sh
