check_PROGRAMS += tests/topics/topics_test
EXTRA_DIST += tests/topics/parts.cof

topics_parts = \
	tests/topics/classed.model.c \
	tests/topics/pair.model.c

tests/topics/%.model.c: tests/topics/parts.cof cofactor$(EXEEXT)
	$(emit_part)

nodist_tests_topics_topics_test_SOURCES = $(topics_parts)
tests_topics_topics_test_SOURCES = tests/topics/topics_test.c
