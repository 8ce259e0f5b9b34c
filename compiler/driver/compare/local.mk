cofactor_SOURCES += \
	compiler/driver/compare/append.c \
	compiler/driver/compare/append.h \
	compiler/driver/compare/baselines.c \
	compiler/driver/compare/binding.c \
	compiler/driver/compare/compare.c \
	compiler/driver/compare/comparison.h \
	compiler/driver/compare/cross_validation.c \
	compiler/driver/compare/display.c \
	compiler/driver/compare/features.c \
	compiler/driver/compare/features.h \
	compiler/driver/compare/folds.c \
	compiler/driver/compare/folds.h \
	compiler/driver/compare/jobs.c \
	compiler/driver/compare/jobs.h \
	compiler/driver/compare/metric.c \
	compiler/driver/compare/metric.h \
	compiler/driver/compare/neighbours.c \
	compiler/driver/compare/neighbours.h \
	compiler/driver/compare/one_se_rule.c \
	compiler/driver/compare/output.c \
	compiler/driver/compare/probe.c \
	compiler/driver/compare/scoring.c \
	compiler/driver/compare/targets.c \
	compiler/driver/compare/trial.c \
	compiler/driver/compare/trial.h \
	compiler/driver/compare/variants.c
