libcofactor_a_SOURCES += \
	runtime/io/arrange.c \
	runtime/io/binary/anndata.c \
	runtime/io/binary/arrays.c \
	runtime/io/binary/binary.c \
	runtime/io/binary/frame.c \
	runtime/io/binary/hdf5_tables.c \
	runtime/io/binary/market.c \
	runtime/io/binary/matrix.c \
	runtime/io/binary/npy.c \
	runtime/io/binary/sparse.c \
	runtime/io/binary/spool.c \
	runtime/io/binary/tenx.c \
	runtime/io/cells.c \
	runtime/io/dates.c \
	runtime/io/formats.c \
	runtime/io/h5file.c \
	runtime/io/index.c \
	runtime/io/number.c \
	runtime/io/output.c \
	runtime/io/read.c \
	runtime/io/source.c \
	runtime/io/store/read.c \
	runtime/io/store/write.c \
	runtime/io/stored.c \
	runtime/io/stream.c \
	runtime/io/table.c \
	runtime/io/text/dialect.c \
	runtime/io/text/heading.c \
	runtime/io/text/ids.c \
	runtime/io/text/records.c \
	runtime/io/text/text.c \
	runtime/io/write.c

nobase_pkginclude_HEADERS += \
	runtime/io/binary/arrays.h \
	runtime/io/binary/sparse.h \
	runtime/io/binary/spool.h \
	runtime/io/binary/tenx.h \
	runtime/io/cells.h \
	runtime/io/dates.h \
	runtime/io/formats.h \
	runtime/io/h5file.h \
	runtime/io/index.h \
	runtime/io/number.h \
	runtime/io/output.h \
	runtime/io/source.h \
	runtime/io/store/store.h \
	runtime/io/stored.h \
	runtime/io/stream.h \
	runtime/io/table.h \
	runtime/io/text/dialect.h \
	runtime/io/text/ids.h \
	runtime/io/text/records.h
