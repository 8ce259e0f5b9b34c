libcofactor_a_SOURCES += \
	runtime/terms/likelihood.c \
	runtime/terms/parameters.c \
	runtime/terms/part.c \
	runtime/terms/resize.c

nobase_pkginclude_HEADERS += \
	runtime/terms/likelihood.h \
	runtime/terms/map.h \
	runtime/terms/model.h \
	runtime/terms/parameters.h \
	runtime/terms/part.h \
	runtime/terms/posterior.h \
	runtime/terms/resize.h \
	runtime/terms/signs.h \
	runtime/terms/term.h
