libcofactor_a_SOURCES += \
	runtime/analyse/association.c \
	runtime/analyse/checks.c \
	runtime/analyse/components.c \
	runtime/analyse/depth.c \
	runtime/analyse/implied.c \
	runtime/analyse/inferred.c \
	runtime/analyse/leverage.c \
	runtime/analyse/panel.c \
	runtime/analyse/predictable.c \
	runtime/analyse/regression.c \
	runtime/analyse/select.c \
	runtime/analyse/sharing.c \
	runtime/analyse/sobol.c \
	runtime/analyse/structure.c

nobase_pkginclude_HEADERS += \
	runtime/analyse/association.h \
	runtime/analyse/checks.h \
	runtime/analyse/components.h \
	runtime/analyse/depth.h \
	runtime/analyse/implied.h \
	runtime/analyse/inferred.h \
	runtime/analyse/leverage.h \
	runtime/analyse/panel.h \
	runtime/analyse/predictable.h \
	runtime/analyse/regression.h \
	runtime/analyse/select.h \
	runtime/analyse/sharing.h \
	runtime/analyse/sobol.h \
	runtime/analyse/structure.h
