libcofactor_a_SOURCES += \
	runtime/data/bind.c \
	runtime/data/blocks.c \
	runtime/data/covariance.c \
	runtime/data/data.c \
	runtime/data/exposure.c \
	runtime/data/gaps.c \
	runtime/data/join.c \
	runtime/data/keep.c \
	runtime/data/layout.c \
	runtime/data/learn.c \
	runtime/data/pairing.c \
	runtime/data/ratings.c \
	runtime/data/scale.c \
	runtime/data/screen.c \
	runtime/data/subset.c

nobase_pkginclude_HEADERS += \
	runtime/data/bind.h \
	runtime/data/blocks.h \
	runtime/data/covariance.h \
	runtime/data/data.h \
	runtime/data/exposure.h \
	runtime/data/gaps.h \
	runtime/data/layout.h \
	runtime/data/ratings.h \
	runtime/data/scale.h \
	runtime/data/screen.h \
	runtime/data/subset.h
