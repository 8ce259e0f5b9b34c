libcofactor_a_SOURCES += \
	runtime/train/batches.c \
	runtime/train/dominance.c \
	runtime/train/facts.c \
	runtime/train/regression.c \
	runtime/train/run.c

nobase_pkginclude_HEADERS += \
	runtime/train/batches.h \
	runtime/train/dominance.h \
	runtime/train/engine.h \
	runtime/train/facts.h \
	runtime/train/regression.h \
	runtime/train/run.h
