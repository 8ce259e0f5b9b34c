#include "driver/compare/metric.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

cof_status metric_parse(cof_context *context, const char *text, metric *parsed)
{
    static const char *const names[] = {[METRIC_RMSE] = "rmse",
                                        [METRIC_MAE] = "mae",
                                        [METRIC_R2] = "r2",
                                        [METRIC_ACCURACY] = "accuracy",
                                        [METRIC_EUCLIDEAN] = "euclidean",
                                        [METRIC_LOG_DENSITY] = "log_density"};
    for (long form = 0; form < COF_COUNT(names); form++) {
        *parsed = (metric){.name = text, .form = (metric_form)form};
        if (strcmp(text, names[form]) == 0) return COF_OK;
    }
    *parsed = (metric){.name = text, .form = METRIC_R2, .standardised = true};
    if (strcmp(text, "column_r2") == 0) return COF_OK;
    const char *prefix = "euclidean:";
    if (strncmp(text, prefix, strlen(prefix)) == 0) {
        char *end = NULL;
        *parsed = (metric){text, METRIC_EUCLIDEAN, strtol(text + strlen(prefix), &end, 10), false};
        if (!*end && parsed->width > 0) return COF_OK;
    }
    return COF_FAIL_USAGE(
        context,
        "--metric takes rmse, mae, r2, column_r2, accuracy, log_density, or euclidean:N for "
        "points of N columns, not '%s'",
        text);
}

bool metric_rises(metric kind)
{
    return kind.form == METRIC_R2 || kind.form == METRIC_ACCURACY ||
           kind.form == METRIC_LOG_DENSITY;
}

/* A point with a gap has no distance. */
static void add_points(long width, long D, const double *truth, const double *predicted,
                       ratio *sums)
{
    for (long first = 0; first + width <= D; first += width) {
        double squares = 0;
        for (long d = first; d < first + width; d++) squares += cof_square(truth[d] - predicted[d]);
        if (isnan(squares)) continue;
        sums->above += sqrt(squares);
        sums->below++;
    }
}

void metric_add_row(metric kind, long D, const double *truth, const double *predicted,
                    const double *usual, ratio *sums)
{
    if (kind.form == METRIC_EUCLIDEAN) {
        add_points(kind.width > 0 ? kind.width : D, D, truth, predicted, sums);
        return;
    }
    for (long d = 0; d < D; d++) {
        const double miss = truth[d] - predicted[d];
        if (isnan(miss)) continue;
        sums->above += kind.form == METRIC_ACCURACY ? (double)(miss == 0)
                       : kind.form == METRIC_MAE    ? fabs(miss)
                                                    : miss * miss;
        sums->below += kind.form == METRIC_R2 ? cof_square(truth[d] - usual[d]) : 1;
    }
}

/* The metric as a function of the ratio, and its derivative. */
static double of_ratio(metric kind, double quotient, double *slope)
{
    *slope = kind.form == METRIC_R2 ? -1 : 1;
    if (kind.form == METRIC_R2) return 1 - quotient;
    if (kind.form != METRIC_RMSE) return quotient;
    *slope = quotient > 0 ? 0.5 / sqrt(quotient) : 0;
    return sqrt(quotient);
}

/* The delta method. With R = A / B, cluster c moves the metric f(R) by
 * u_c = f'(R) (A_c - R B_c) / B, and over C clusters se^2 = C / (C - 1) sum_c u_c^2. */
cof_status metric_summarise(cof_context *context, metric kind, const held_out *scores, double *each,
                            double *value, double *se)
{
    COF_SCRATCH(scratch, context);
    const long T = scores->targets;
    double *influence = cof_doubles(&scratch, scores->clusters);
    double *weight = cof_doubles(&scratch, scores->clusters);
    COF_TRY(cof_arena_status(&scratch));
    for (long t = 0; t < T; t++) {
        ratio total = {0};
        for (long n = 0; n < scores->rows; n++) {
            total.above += scores->terms[n * T + t].above;
            total.below += scores->terms[n * T + t].below;
        }
        double slope = 0;
        const double quotient = total.below > 0 ? total.above / total.below : NAN;
        each[t] = of_ratio(kind, quotient, &slope);
        for (long n = 0; n < scores->rows; n++) {
            const ratio term = scores->terms[n * T + t];
            influence[scores->cluster[n]] +=
                slope * (term.above - quotient * term.below) / total.below / (double)T;
            weight[scores->cluster[n]] += term.below;
        }
    }
    double scored = 0;
    for (long c = 0; c < scores->clusters; c++) scored += weight[c] > 0;
    *value = cof_sum(T, each) / (double)T;
    *se = scored < 2
              ? NAN
              : sqrt(scored / (scored - 1) * cof_dot(scores->clusters, influence, influence));
    return COF_OK;
}
