check_PROGRAMS += tests/updates/ascent_test tests/updates/bound_test
updates_world = tests/updates/world.c tests/updates/world.h
tests_updates_ascent_test_SOURCES = tests/updates/ascent_test.c $(updates_world)
tests_updates_bound_test_SOURCES = tests/updates/bound_test.c $(updates_world)
dist_check_SCRIPTS += tests/updates/defaults.sh
