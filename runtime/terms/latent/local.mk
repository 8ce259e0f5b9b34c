libcofactor_a_SOURCES += \
	runtime/terms/latent/chain.c \
	runtime/terms/latent/correlated.c \
	runtime/terms/latent/density.c \
	runtime/terms/latent/dynamics.c \
	runtime/terms/latent/filter.c \
	runtime/terms/latent/independent.c \
	runtime/terms/latent/pin.c \
	runtime/terms/latent/rows.c \
	runtime/terms/latent/sequences.c \
	runtime/terms/latent/time.c \
	runtime/terms/latent/time_posterior.c \
	runtime/terms/latent/time_prior.c

nobase_pkginclude_HEADERS += \
	runtime/terms/latent/chain.h \
	runtime/terms/latent/density.h \
	runtime/terms/latent/dynamics.h \
	runtime/terms/latent/latent.h \
	runtime/terms/latent/sequences.h \
	runtime/terms/latent/time.h
