libcofactor_a_SOURCES += \
	runtime/kernels/covariance.c \
	runtime/kernels/kernel.c \
	runtime/kernels/plain.c

nobase_pkginclude_HEADERS += \
	runtime/kernels/kernel.h \
	runtime/kernels/loops.h
