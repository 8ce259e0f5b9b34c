libcofactor_a_SOURCES += \
	runtime/train/gradient/engine.c \
	runtime/train/gradient/exact.c \
	runtime/train/gradient/local_steps.c \
	runtime/train/gradient/noisy.c \
	runtime/train/gradient/packing.c \
	runtime/train/gradient/pass.c \
	runtime/train/gradient/pilot.c \
	runtime/train/gradient/start.c \
	runtime/train/gradient/summand.c \
	runtime/train/gradient/unmix.c

nobase_pkginclude_HEADERS += \
	runtime/train/gradient/gradient.h \
	runtime/train/gradient/local_steps.h \
	runtime/train/gradient/packing.h \
	runtime/train/gradient/pass.h \
	runtime/train/gradient/pilot.h \
	runtime/train/gradient/schedule.h \
	runtime/train/gradient/start.h \
	runtime/train/gradient/summand.h \
	runtime/train/gradient/unmix.h
