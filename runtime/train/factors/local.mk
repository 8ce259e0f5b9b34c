nobase_pkginclude_HEADERS += runtime/train/factors/factors.h
