libcofactor_a_SOURCES += \
	runtime/infer/answer.c \
	runtime/infer/batch.c \
	runtime/infer/classes.c \
	runtime/infer/decode.c \
	runtime/infer/draw.c \
	runtime/infer/encoded.c \
	runtime/infer/exemplars/calibration.c \
	runtime/infer/exemplars/ensemble.c \
	runtime/infer/exemplars/exemplars.c \
	runtime/infer/exemplars/hmm.c \
	runtime/infer/exemplars/kalman.c \
	runtime/infer/exemplars/mixture.c \
	runtime/infer/exemplars/modes.c \
	runtime/infer/exemplars/probes.c \
	runtime/infer/exemplars/sheet.c \
	runtime/infer/exemplars/tuning.c \
	runtime/infer/exemplars/weigh.c \
	runtime/infer/expectation_propagation.c \
	runtime/infer/importance.c \
	runtime/infer/newton.c \
	runtime/infer/outliers.c \
	runtime/infer/persistence.c \
	runtime/infer/posterior.c \
	runtime/infer/predict.c \
	runtime/infer/prior.c \
	runtime/infer/rehearsal.c \
	runtime/infer/sample.c \
	runtime/infer/score.c

nobase_pkginclude_HEADERS += \
	runtime/infer/answer.h \
	runtime/infer/batch.h \
	runtime/infer/classes.h \
	runtime/infer/decode.h \
	runtime/infer/draw.h \
	runtime/infer/encoded.h \
	runtime/infer/exemplars/calibration.h \
	runtime/infer/exemplars/ensemble.h \
	runtime/infer/exemplars/exemplars.h \
	runtime/infer/exemplars/hmm.h \
	runtime/infer/exemplars/kalman.h \
	runtime/infer/exemplars/mixture.h \
	runtime/infer/exemplars/modes.h \
	runtime/infer/exemplars/probes.h \
	runtime/infer/exemplars/sheet.h \
	runtime/infer/exemplars/tuning.h \
	runtime/infer/exemplars/weigh.h \
	runtime/infer/expectation_propagation.h \
	runtime/infer/importance.h \
	runtime/infer/newton.h \
	runtime/infer/outliers.h \
	runtime/infer/persistence.h \
	runtime/infer/posterior.h \
	runtime/infer/prior.h \
	runtime/infer/query.h \
	runtime/infer/rehearsal.h
