libcofactor_a_SOURCES += \
	runtime/train/likelihood/algebra.c \
	runtime/train/likelihood/canonical.c \
	runtime/train/likelihood/climb.c \
	runtime/train/likelihood/coordinates.c \
	runtime/train/likelihood/engine.c \
	runtime/train/likelihood/errors.c \
	runtime/train/likelihood/identify.c \
	runtime/train/likelihood/indices.c \
	runtime/train/likelihood/pass.c \
	runtime/train/likelihood/plain.c \
	runtime/train/likelihood/problem.c \
	runtime/train/likelihood/publish.c \
	runtime/train/likelihood/rows.c \
	runtime/train/likelihood/saturated.c \
	runtime/train/likelihood/scores.c \
	runtime/train/likelihood/search.c \
	runtime/train/likelihood/shown.c \
	runtime/train/likelihood/start.c

nobase_pkginclude_HEADERS += \
	runtime/train/likelihood/algebra.h \
	runtime/train/likelihood/canonical.h \
	runtime/train/likelihood/coordinates.h \
	runtime/train/likelihood/engine.h \
	runtime/train/likelihood/loops.h \
	runtime/train/likelihood/pass.h \
	runtime/train/likelihood/plain.h \
	runtime/train/likelihood/posterior.h \
	runtime/train/likelihood/problem.h \
	runtime/train/likelihood/shown.h \
	runtime/train/likelihood/start.h \
	runtime/train/likelihood/state.h \
	runtime/train/likelihood/statistics.h
