libcofactor_a_SOURCES += \
	runtime/data/data.c \
	runtime/data/dates.c \
	runtime/data/dates.h \
	runtime/data/index.c \
	runtime/data/index.h \
	runtime/data/join.c \
	runtime/data/keep.c \
	runtime/data/layout.c \
	runtime/data/layout.h \
	runtime/data/learn.c \
	runtime/data/number.c \
	runtime/data/number.h \
	runtime/data/table.c

nobase_pkginclude_HEADERS += \
	runtime/data/data.h \
	runtime/data/output.h \
	runtime/data/source.h \
	runtime/data/table.h
