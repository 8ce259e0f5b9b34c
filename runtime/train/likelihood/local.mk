nobase_pkginclude_HEADERS += \
	runtime/train/likelihood/engine.h \
	runtime/train/likelihood/posterior.h
