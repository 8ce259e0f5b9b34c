libcofactor_a_SOURCES += \
	runtime/store/read.c \
	runtime/store/write.c

nobase_pkginclude_HEADERS += runtime/store/store.h
libcofactor_a_SOURCES += runtime/data/binary.c runtime/data/frame.c runtime/data/h5file.c runtime/data/hdf5_tables.c runtime/data/market.c runtime/data/matrix.c runtime/data/sparse.c runtime/data/spool.c runtime/data/tenx.c runtime/data/write.c 
