dist_check_SCRIPTS += \
	tests/driver/cache.sh \
	tests/driver/install.sh \
	tests/driver/standalone.sh
