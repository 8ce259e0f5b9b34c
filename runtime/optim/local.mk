libcofactor_a_SOURCES += \
	runtime/optim/adam.c \
	runtime/optim/lbfgs.c \
	runtime/optim/objective.c \
	runtime/optim/scg.c

nobase_pkginclude_HEADERS += \
	runtime/optim/adam.h \
	runtime/optim/objective.h
