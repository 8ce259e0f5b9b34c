libcofactor_a_SOURCES += \
	runtime/train/topics/classes.c \
	runtime/train/topics/corpus.c \
	runtime/train/topics/document.c \
	runtime/train/topics/engine.c \
	runtime/train/topics/infer.c \
	runtime/train/topics/prior.c \
	runtime/train/topics/publish.c

nobase_pkginclude_HEADERS += \
	runtime/train/topics/classes.h \
	runtime/train/topics/corpus.h \
	runtime/train/topics/document.h \
	runtime/train/topics/engine.h \
	runtime/train/topics/infer.h \
	runtime/train/topics/prior.h \
	runtime/train/topics/state.h
