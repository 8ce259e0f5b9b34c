# shellcheck shell=bash
# The example of the C interface builds as a user would build it, and `cofactor` reads its fit.
. "$top_srcdir/tests/support/cli.sh"

"$top_srcdir/examples/c-api/run" >printed
# The readings have a standard deviation of 2.2, and the best possible error is about 0.45.
sed -E 's/rmse ([0-9.]+);.* cover ([0-9]+)%/[\1, \2]/' printed | holds '.[0] < 0.6 and .[1] > 80 and .[1] < 98'
cofactor summary sensors.h5 --json | holds '.rows == 400 and .dimensions[0].role == "shared"'
