nobase_pkginclude_HEADERS += \
	runtime/terms/gp/gp.h
