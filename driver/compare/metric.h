/* Errors of prediction. Every metric is a function of one ratio of sums over rows, which gives all
 * of them a standard error in the same way. */
#ifndef DRIVER_COMPARE_METRIC_H
#define DRIVER_COMPARE_METRIC_H

#include "runtime/base/memory.h"

typedef enum {
    METRIC_RMSE,
    METRIC_MAE,
    METRIC_R2,
    METRIC_ACCURACY,
    METRIC_EUCLIDEAN,
    METRIC_LOG_DENSITY
} metric_form;

typedef struct {
    const char *name;
    metric_form form;
    long width;        /* euclidean: the columns of one point, or 0 for the whole row */
    bool standardised; /* each column is first divided by its standard deviation */
} metric;

/* One row's part of the ratio. */
typedef struct {
    double above, below;
} ratio;

cof_status metric_parse(cof_context *context, const char *text, metric *parsed);
bool metric_rises(metric kind); /* higher is better */

/* Adds one row's cells [D] to `sums`, but for the gaps of `truth`. `usual` is the training mean. */
void metric_add_row(metric kind, long D, const double *truth, const double *predicted,
                    const double *usual, ratio *sums);

/* The rows' terms for one or more targets. Rows of one cluster may depend on each other. */
typedef struct {
    long rows, targets;
    const ratio *terms; /* [rows, targets] */
    long clusters;
    const long *cluster; /* [rows] */
} held_out;

/* each [targets] receives the metric of each target, and `value` their mean. `se` is NaN if fewer
 * than two clusters were scored. */
cof_status metric_summarise(cof_context *context, metric kind, const held_out *scores, double *each,
                            double *value, double *se);

#endif
