libcofactor_a_SOURCES += \
	runtime/trainer/options.c \
	runtime/trainer/verbs.c

nobase_pkginclude_HEADERS += \
	runtime/trainer/options.h \
	runtime/trainer/trainer.h
