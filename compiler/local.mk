libcompiler_a_SOURCES += \
	compiler/check/catalogue.c \
	compiler/check/catalogue.h \
	compiler/check/check.c \
	compiler/check/check.h \
	compiler/check/checker.h \
	compiler/check/columns.c \
	compiler/check/cells.c \
	compiler/check/declarations.c \
	compiler/check/latents.c \
	compiler/check/names.c \
	compiler/check/order.c \
	compiler/check/resolve.c \
	compiler/check/resolve.h \
	compiler/check/values.c \
	compiler/check/views.c \
	compiler/compile.c \
	compiler/compile.h \
	compiler/diagnostics.c \
	compiler/diagnostics.h \
	compiler/emit/emit.c \
	compiler/emit/emit.h \
	compiler/emit/parts.c \
	compiler/emit/parts.h \
	compiler/emit/solvers.c \
	compiler/emit/solvers.h \
	compiler/emit/writer.c \
	compiler/emit/writer.h \
	compiler/graph.h \
	compiler/limits.h \
	compiler/plan/explain.c \
	compiler/plan/methods.c \
	compiler/plan/methods.h \
	compiler/plan/plan.c \
	compiler/plan/plan.h \
	compiler/plan/solvers.c \
	compiler/plan/solvers.h \
	compiler/pool.c \
	compiler/pool.h \
	compiler/print.c \
	compiler/print.h \
	compiler/source.h \
	compiler/syntax/errors.c \
	compiler/syntax/format.c \
	compiler/syntax/parse.c \
	compiler/syntax/parse.h \
	compiler/syntax/reader.c \
	compiler/syntax/reader.h \
	compiler/syntax/tree.c \
	compiler/syntax/tree.h \
	compiler/words.c \
	compiler/words.h

# A tarball carries the generated scanner and parser, so it builds without flex and bison.
generated_syntax = compiler/syntax/parser.c compiler/syntax/parser.h compiler/syntax/scanner.c
libcompiler_a_SOURCES += $(generated_syntax)
MAINTAINERCLEANFILES = $(generated_syntax)
EXTRA_DIST += compiler/syntax/parser.y compiler/syntax/scanner.l

compiler/syntax/parser.c: compiler/syntax/parser.y
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(BISON) -Wall -d -o $@ $<
compiler/syntax/parser.h: | compiler/syntax/parser.c
compiler/syntax/scanner.c: compiler/syntax/scanner.l | compiler/syntax/parser.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(FLEX) -o $@ $<
