dist_check_SCRIPTS += tests/structural/lavaan.sh tests/structural/verbs.sh
EXTRA_DIST += tests/structural/models.cof tests/structural/simulate.bash
