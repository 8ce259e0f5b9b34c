libcofactor_a_SOURCES += \
	runtime/query/answer.c \
	runtime/query/batch.c \
	runtime/query/belief.c \
	runtime/query/blend.c \
	runtime/query/calibration.c \
	runtime/query/decode.c \
	runtime/query/encoded.c \
	runtime/query/ensemble.c \
	runtime/query/evidence.c \
	runtime/query/exemplars.c \
	runtime/query/fit.c \
	runtime/query/importance.c \
	runtime/query/mixture.c \
	runtime/query/modes.c \
	runtime/query/predict.c \
	runtime/query/prior.c \
	runtime/query/probes.c \
	runtime/query/sample.c \
	runtime/query/score.c \
	runtime/query/select.c \
	runtime/query/sheet.c \
	runtime/query/solver.c \
	runtime/query/spread.c \
	runtime/query/structure.c \
	runtime/query/tuning.c

nobase_pkginclude_HEADERS += \
	runtime/query/answer.h \
	runtime/query/batch.h \
	runtime/query/belief.h \
	runtime/query/blend.h \
	runtime/query/calibration.h \
	runtime/query/decode.h \
	runtime/query/encoded.h \
	runtime/query/ensemble.h \
	runtime/query/evidence.h \
	runtime/query/exemplars.h \
	runtime/query/fit.h \
	runtime/query/importance.h \
	runtime/query/mixture.h \
	runtime/query/modes.h \
	runtime/query/prior.h \
	runtime/query/probes.h \
	runtime/query/query.h \
	runtime/query/sheet.h \
	runtime/query/solver.h \
	runtime/query/spread.h \
	runtime/query/tuning.h
