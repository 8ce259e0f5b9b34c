libcofactor_a_SOURCES += \
	runtime/data/anndata.c \
	runtime/data/arrange.c \
	runtime/data/arrays.c \
	runtime/data/bind.c \
	runtime/data/cells.c \
	runtime/data/data.c \
	runtime/data/dates.c \
	runtime/data/dialect.c \
	runtime/data/heading.c \
	runtime/data/ids.c \
	runtime/data/index.c \
	runtime/data/join.c \
	runtime/data/keep.c \
	runtime/data/layout.c \
	runtime/data/learn.c \
	runtime/data/npy.c \
	runtime/data/number.c \
	runtime/data/output.c \
	runtime/data/pairing.c \
	runtime/data/read.c \
	runtime/data/records.c \
	runtime/data/scale.c \
	runtime/data/screen.c \
	runtime/data/source.c \
	runtime/data/stored.c \
	runtime/data/stream.c \
	runtime/data/subset.c \
	runtime/data/table.c \
	runtime/data/text.c

nobase_pkginclude_HEADERS += \
	runtime/data/arrays.h \
	runtime/data/cells.h \
	runtime/data/data.h \
	runtime/data/dates.h \
	runtime/data/dialect.h \
	runtime/data/formats.h \
	runtime/data/ids.h \
	runtime/data/index.h \
	runtime/data/layout.h \
	runtime/data/number.h \
	runtime/data/output.h \
	runtime/data/records.h \
	runtime/data/scale.h \
	runtime/data/screen.h \
	runtime/data/source.h \
	runtime/data/stored.h \
	runtime/data/stream.h \
	runtime/data/subset.h \
	runtime/data/table.h
