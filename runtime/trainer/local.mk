libcofactor_a_SOURCES += \
	runtime/trainer/align.c \
	runtime/trainer/ask.c \
	runtime/trainer/cofactor.c \
	runtime/trainer/command.c \
	runtime/trainer/console.c \
	runtime/trainer/fit.c \
	runtime/trainer/fitting.c \
	runtime/trainer/interrupt.c \
	runtime/trainer/mark.c \
	runtime/trainer/options.c \
	runtime/trainer/outputs.c \
	runtime/trainer/partition.c \
	runtime/trainer/resume.c \
	runtime/trainer/threads.c \
	runtime/trainer/trainer.c \
	runtime/trainer/verbs.c

nobase_pkginclude_HEADERS += \
	runtime/trainer/command.h \
	runtime/trainer/console.h \
	runtime/trainer/fitting.h \
	runtime/trainer/interrupt.h \
	runtime/trainer/mark.h \
	runtime/trainer/options.h \
	runtime/trainer/outputs.h \
	runtime/trainer/partition.h \
	runtime/trainer/resume.h \
	runtime/trainer/threads.h \
	runtime/trainer/trainer.h

# The public interface, included as <cofactor.h>.
pkginclude_HEADERS = runtime/trainer/cofactor.h

if HAVE_MPI
lib_LIBRARIES += libcofactor_mpi.a
libcofactor_mpi_a_SOURCES = runtime/trainer/mpi.c
libcofactor_mpi_a_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
endif
