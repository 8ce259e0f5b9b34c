libcofactor_a_SOURCES += \
	runtime/train/updates/block.c \
	runtime/train/updates/cells.c \
	runtime/train/updates/columns.c \
	runtime/train/updates/engine.c \
	runtime/train/updates/gaps.c \
	runtime/train/updates/growth.c \
	runtime/train/updates/latents.c \
	runtime/train/updates/leap.c \
	runtime/train/updates/loadings.c \
	runtime/train/updates/noise.c \
	runtime/train/updates/packed.c \
	runtime/train/updates/publish.c \
	runtime/train/updates/restraint.c \
	runtime/train/updates/rotation.c \
	runtime/train/updates/rows.c \
	runtime/train/updates/seed.c \
	runtime/train/updates/span.c \
	runtime/train/updates/sparse.c \
	runtime/train/updates/start.c \
	runtime/train/updates/state.c \
	runtime/train/updates/stream.c \
	runtime/train/updates/survey.c \
	runtime/train/updates/weights.c

nobase_pkginclude_HEADERS += \
	runtime/train/updates/engine.h \
	runtime/train/updates/loops.h \
	runtime/train/updates/rows.h \
	runtime/train/updates/state.h \
	runtime/train/updates/stream.h
