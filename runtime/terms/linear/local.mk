libcofactor_a_SOURCES += \
	runtime/terms/linear/expect.c \
	runtime/terms/linear/loadings.c \
	runtime/terms/linear/map.c \
	runtime/terms/linear/solved.c \
	runtime/terms/linear/term.c

nobase_pkginclude_HEADERS += \
	runtime/terms/linear/expect.h \
	runtime/terms/linear/loadings.h \
	runtime/terms/linear/map.h \
	runtime/terms/linear/term.h
