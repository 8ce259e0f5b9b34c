libcofactor_a_SOURCES += \
	runtime/report/charts.c \
	runtime/report/curves.c \
	runtime/report/diagram.c \
	runtime/report/effects.c \
	runtime/report/estimates.c \
	runtime/report/export.c \
	runtime/report/factors.c \
	runtime/report/families.c \
	runtime/report/findings.c \
	runtime/report/grid.c \
	runtime/report/groups.c \
	runtime/report/html.c \
	runtime/report/labels.c \
	runtime/report/listing.c \
	runtime/report/loadings.c \
	runtime/report/overview.c \
	runtime/report/page.c \
	runtime/report/pairs.c \
	runtime/report/path_diagram.c \
	runtime/report/paths.c \
	runtime/report/scatter.c \
	runtime/report/score.c \
	runtime/report/sections.c \
	runtime/report/stack.c \
	runtime/report/statistics.c \
	runtime/report/summary.c \
	runtime/report/svg.c \
	runtime/report/topics.c \
	runtime/report/weights.c

nobase_pkginclude_HEADERS += \
	runtime/report/figures.h \
	runtime/report/findings.h \
	runtime/report/grid.h \
	runtime/report/html.h \
	runtime/report/labels.h \
	runtime/report/listing.h \
	runtime/report/overview.h \
	runtime/report/report.h \
	runtime/report/score.h \
	runtime/report/svg.h
