libcofactor_a_SOURCES += \
	runtime/analyse/checks.c \
	runtime/analyse/components.c \
	runtime/analyse/predictable.c \
	runtime/analyse/select.c \
	runtime/analyse/sharing.c \
	runtime/analyse/sobol.c \
	runtime/analyse/structure.c

nobase_pkginclude_HEADERS += \
	runtime/analyse/checks.h \
	runtime/analyse/components.h \
	runtime/analyse/predictable.h \
	runtime/analyse/sharing.h \
	runtime/analyse/sobol.h
