check_PROGRAMS += tests/variational/ascent_test tests/variational/bound_test
variational_world = tests/variational/world.c tests/variational/world.h
tests_variational_ascent_test_SOURCES = tests/variational/ascent_test.c $(variational_world)
tests_variational_bound_test_SOURCES = tests/variational/bound_test.c $(variational_world)
dist_check_SCRIPTS += tests/variational/defaults.sh tests/variational/groups.sh
check_PROGRAMS += tests/variational/size_test
tests_variational_size_test_SOURCES = tests/variational/size_test.c $(variational_world)
