nobase_pkginclude_HEADERS += runtime/terms/network/encoder.h
