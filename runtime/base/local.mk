libcofactor_a_SOURCES += \
	runtime/base/archive.c \
	runtime/base/checkpoint.c \
	runtime/base/field.c \
	runtime/base/linalg.c \
	runtime/base/machine.c \
	runtime/base/memory.c \
	runtime/base/moments.c \
	runtime/base/principal.c \
	runtime/base/random.c \
	runtime/base/ranks.c \
	runtime/base/reducer.c \
	runtime/base/special.c \
	runtime/base/status.c \
	runtime/base/vector.c

nobase_pkginclude_HEADERS += \
	runtime/base/archive.h \
	runtime/base/checkpoint.h \
	runtime/base/elementary.h \
	runtime/base/field.h \
	runtime/base/linalg.h \
	runtime/base/machine.h \
	runtime/base/memory.h \
	runtime/base/moments.h \
	runtime/base/principal.h \
	runtime/base/random.h \
	runtime/base/ranks.h \
	runtime/base/reducer.h \
	runtime/base/simd.h \
	runtime/base/special.h \
	runtime/base/status.h \
	runtime/base/vector.h
