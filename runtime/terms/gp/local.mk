libcofactor_a_SOURCES += \
	runtime/terms/gp/block.c \
	runtime/terms/gp/bound.c \
	runtime/terms/gp/collapsed.c \
	runtime/terms/gp/columns.c \
	runtime/terms/gp/cubature.c \
	runtime/terms/gp/exact.c \
	runtime/terms/gp/expect.c \
	runtime/terms/gp/fitted.c \
	runtime/terms/gp/hyper.c \
	runtime/terms/gp/inducing.c \
	runtime/terms/gp/map.c \
	runtime/terms/gp/predict.c \
	runtime/terms/gp/sampled.c \
	runtime/terms/gp/shifted.c \
	runtime/terms/gp/survey.c \
	runtime/terms/gp/tied.c \
	runtime/terms/gp/uncollapsed.c

nobase_pkginclude_HEADERS += \
	runtime/terms/gp/block.h \
	runtime/terms/gp/bound.h \
	runtime/terms/gp/collapsed.h \
	runtime/terms/gp/columns.h \
	runtime/terms/gp/fitted.h \
	runtime/terms/gp/gp.h \
	runtime/terms/gp/hyper.h \
	runtime/terms/gp/inducing.h \
	runtime/terms/gp/map.h \
	runtime/terms/gp/shifted.h \
	runtime/terms/gp/survey.h \
	runtime/terms/gp/tied.h
