libcompiler_a_SOURCES += \
	compiler/compile.h \
	compiler/emit/engines/likelihood.c \
	compiler/emit/engines/updates.c \
	compiler/emit/hooks.h \
	compiler/emit/writer.c \
	compiler/emit/writer.h \
	compiler/graph.h \
	compiler/pool.c \
	compiler/pool.h \
	compiler/print.h \
	compiler/source.h
