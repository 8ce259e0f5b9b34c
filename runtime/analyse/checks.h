/* Every fit checks itself against its training rows. */
#ifndef COF_ANALYSE_CHECKS_H
#define COF_ANALYSE_CHECKS_H

#include "runtime/model/fit.h"

/* Once, after cof_fit_complete. Adds a warning to the archive for each check that fails. */
cof_status cof_fit_check(const cof_fit *fit, const cof_data *training);

#endif
