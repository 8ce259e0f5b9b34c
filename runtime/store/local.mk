libcofactor_a_SOURCES += \
	runtime/store/read.c \
	runtime/store/write.c

nobase_pkginclude_HEADERS += runtime/store/store.h
