libcofactor_a_SOURCES += \
	runtime/align/align.c \
	runtime/align/assignment.c \
	runtime/align/calibration.c \
	runtime/align/features.c \
	runtime/align/geometry.c \
	runtime/align/matching.c \
	runtime/align/patches.c \
	runtime/align/ratios.c \
	runtime/align/sampler.c \
	runtime/align/search.c \
	runtime/align/tables.c

nobase_pkginclude_HEADERS += \
	runtime/align/align.h \
	runtime/align/assignment.h \
	runtime/align/calibration.h \
	runtime/align/features.h \
	runtime/align/geometry.h \
	runtime/align/matching.h \
	runtime/align/patches.h \
	runtime/align/ratios.h \
	runtime/align/sampler.h \
	runtime/align/search.h \
	runtime/align/tables.h
