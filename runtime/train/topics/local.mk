nobase_pkginclude_HEADERS += runtime/train/topics/infer.h
