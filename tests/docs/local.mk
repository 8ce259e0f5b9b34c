dist_check_SCRIPTS += tests/docs/manual.sh
