/* The settings of prediction by exemplars. Calibration chooses them for each target. */
#ifndef COF_QUERY_TUNING_H
#define COF_QUERY_TUNING_H

#include "runtime/query/fit.h"

typedef struct {
    double tempering; /* a row's temperature is 1 + this times its least deviance */
    double gain;      /* a blend trusts the row's cells by this over the temperature */
    double inflation; /* multiplies the variances of normal cells */
} cof_tuning;

/* For predicting a view or, with COF_EVERY_VIEW, scattered gaps. A fit that was not calibrated
 * gives the defaults. */
cof_status cof_tuning_get(const cof_fit *fit, long target, cof_tuning *tuning);
void cof_tuning_put(const cof_fit *fit, long target, const cof_tuning *tuning);

/* Replaces deviance [A] by weights, the largest being 1, and returns the temperature. An infinite
 * deviance rules an exemplar out. */
double cof_temper(const cof_tuning *tuning, long A, double *deviance);

#endif
