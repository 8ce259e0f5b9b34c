/* The settings of prediction by exemplars. Calibration chooses them for each target. */
#ifndef COF_INFER_EXEMPLARS_TUNING_H
#define COF_INFER_EXEMPLARS_TUNING_H

#include "runtime/model/fit.h"

enum { COF_MOST_BANDWIDTHS = 3 };

/* How far among the exemplars a prediction reaches. */
typedef struct {
    double tempering; /* a row's temperature is 1 + this times its least deviance */
    double gain;      /* a Kalman update trusts the row's cells by this over the temperature */
} cof_bandwidth;

typedef struct {
    /* A prediction is an equal mixture over these. The best is first; tempering 0 ends the list. */
    cof_bandwidth bandwidths[COF_MOST_BANDWIDTHS];
    /* Least squares is content with a bandwidth that merges the modes, so they have their own. */
    cof_bandwidth of_modes;
    double inflation; /* multiplies the variances of normal cells */
    double straying;  /* the variance of a step of the hidden chain; 0 takes each row by itself */
    double averaging; /* 1 averages over the dimensions that only the target uses; see sheet.h */
} cof_tuning;

/* For predicting a view or, with COF_EVERY_VIEW, scattered gaps. A fit that was not calibrated
 * gives the defaults. */
cof_status cof_tuning_get(const cof_fit *fit, long target, cof_tuning *tuning);
void cof_tuning_put(const cof_fit *fit, long target, const cof_tuning *tuning);

/* For weighing exemplars by `of_modes` alone. */
cof_tuning cof_tuning_for_modes(const cof_tuning *tuning);

long cof_bandwidth_count(const cof_tuning *tuning);

/* Replaces deviance [A] by log weights, the largest being 0, and returns the temperature. An
 * infinite deviance rules an exemplar out. */
double cof_temper(double tempering, long A, double *deviance);

/* Replaces such log weights [A] by weights, with 0 for the negligible ones. */
void cof_exponentiate(long A, double *weight);

#endif
