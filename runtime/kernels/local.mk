libcofactor_a_SOURCES += \
	runtime/kernels/affine.c \
	runtime/kernels/covariance.c \
	runtime/kernels/kernel.c \
	runtime/kernels/plain.c \
	runtime/kernels/psi.c \
	runtime/kernels/search.c

nobase_pkginclude_HEADERS += \
	runtime/kernels/affine.h \
	runtime/kernels/kernel.h \
	runtime/kernels/loops.h \
	runtime/kernels/products.h \
	runtime/kernels/psi.h \
	runtime/kernels/search.h \
	runtime/kernels/tiles.h
