check_PROGRAMS += tests/gp/bound_test tests/gp/kernel_test tests/gp/map_test
EXTRA_DIST += tests/gp/gpy_bound.json tests/gp/points.cof tests/gp/uncertain.cof

gp_fixture = tests/gp/fixture.c tests/gp/fixture.h
gp_models = tests/gp/points.model.c tests/gp/uncertain.model.c
tests_gp_bound_test_SOURCES = tests/gp/bound_test.c $(gp_fixture)
tests_gp_kernel_test_SOURCES = tests/gp/kernel_test.c $(gp_fixture)
tests_gp_map_test_SOURCES = tests/gp/map_test.c $(gp_fixture)
nodist_tests_gp_bound_test_SOURCES = $(gp_models)
nodist_tests_gp_kernel_test_SOURCES = $(gp_models)
nodist_tests_gp_map_test_SOURCES = $(gp_models)
