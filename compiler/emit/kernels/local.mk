libcompiler_a_SOURCES += \
	compiler/emit/kernels/covariance.c \
	compiler/emit/kernels/kernels.c \
	compiler/emit/kernels/kernels.h \
	compiler/emit/kernels/leaves.h

# The template of the Psi loops, as one string literal a line.
EXTRA_DIST += compiler/emit/kernels/psi.c.in
CLEANFILES += compiler/emit/kernels/psi.inc

compiler/emit/kernels/kernels.$(OBJEXT): compiler/emit/kernels/psi.inc
compiler/emit/kernels/psi.inc: compiler/emit/kernels/psi.c.in
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's/[\\"?]/\\&/g; s/.*/"&",/' $< >$@
