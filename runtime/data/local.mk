nobase_pkginclude_HEADERS += \
	runtime/data/data.h \
	runtime/data/output.h \
	runtime/data/source.h \
	runtime/data/table.h
