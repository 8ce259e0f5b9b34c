nobase_pkginclude_HEADERS += \
	runtime/train/updates/engine.h \
	runtime/train/updates/loops.h
