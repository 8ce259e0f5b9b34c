libcofactor_a_SOURCES += \
	runtime/train/factors/arrange.c \
	runtime/train/factors/kinds.c \
	runtime/train/factors/orient.c \
	runtime/train/factors/rotate.c \
	runtime/train/factors/stability.c

nobase_pkginclude_HEADERS += \
	runtime/train/factors/factors.h \
	runtime/train/factors/kinds.h \
	runtime/train/factors/orient.h \
	runtime/train/factors/rotate.h
