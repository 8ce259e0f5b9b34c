nobase_pkginclude_HEADERS += \
	runtime/report/findings.h \
	runtime/report/html.h \
	runtime/report/report.h
