dist_check_SCRIPTS += tests/report/findings.sh tests/report/page.sh \
	tests/report/panels.sh tests/report/sections.sh
