dist_check_SCRIPTS += tests/report/page.sh tests/report/sections.sh
