libcofactor_a_SOURCES += \
	runtime/terms/network/distances.c \
	runtime/terms/network/encoder.c \
	runtime/terms/network/features.c \
	runtime/terms/network/layers.c \
	runtime/terms/network/map.c \
	runtime/terms/network/mlp.c \
	runtime/terms/network/net.c \
	runtime/terms/network/posterior.c \
	runtime/terms/network/start.c \
	runtime/terms/network/whiten.c

nobase_pkginclude_HEADERS += \
	runtime/terms/network/distances.h \
	runtime/terms/network/encoder.h \
	runtime/terms/network/features.h \
	runtime/terms/network/layers.h \
	runtime/terms/network/mlp.h \
	runtime/terms/network/net.h \
	runtime/terms/network/outputs.h \
	runtime/terms/network/whiten.h
