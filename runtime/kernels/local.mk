nobase_pkginclude_HEADERS += \
	runtime/kernels/kernel.h
