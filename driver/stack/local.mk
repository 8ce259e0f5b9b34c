cofactor_SOURCES += \
	driver/stack/append.c \
	driver/stack/append.h \
	driver/stack/calibration.c \
	driver/stack/calibration.h \
	driver/stack/features.c \
	driver/stack/features.h \
	driver/stack/forecast.c \
	driver/stack/forecast.h \
	driver/stack/members.c \
	driver/stack/members.h \
	driver/stack/verbs.c \
	driver/stack/weights.c \
	driver/stack/weights.h
