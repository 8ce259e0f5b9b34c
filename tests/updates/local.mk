check_PROGRAMS += tests/updates/ascent_test
updates_world = tests/updates/world.c tests/updates/world.h
tests_updates_ascent_test_SOURCES = tests/updates/ascent_test.c $(updates_world)
