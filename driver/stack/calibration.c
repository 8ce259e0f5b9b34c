/* The members' variances say which rows are harder. Each column's held-out errors set their size,
 * and one factor for all the columns then makes 90% intervals cover 90% of the cells. */
#include "driver/stack/calibration.h"

#include "runtime/base/vector.h"

#include <math.h>

static const double COVERAGE = 0.9, NORMAL_QUANTILE = 1.6448536269514722;

/* A share of a column's mean squared error, for rows of which the members are sure. */
static const double FLOOR = 0.1;

/* Where most errors are nearly 0, the common factor would leave the others no density. */
static const double LEAST_FACTOR = 0.6;

/* Added to each probability, so that no level is impossible. */
static const double LEAST_PROBABILITY = 1e-3;

/* Powers of the probabilities are tried from 1/4 to 4. */
enum { POWER_STEPS = 16, STEPS_AN_OCTAVE = 8 };

static double error_of(const held_out_blend *held, long n, long w)
{
    const long i = n * held->blend->W + w;
    return held->truth->values[i] - held->blend->mean[i];
}

static void fit_column(const held_out_blend *held, row_list rows, long w,
                       cof_stack_calibration *made)
{
    const long W = held->blend->W;
    double count = 0, mean = 0, squares = 0, errors = 0, ratios = 0, claimed = 0;
    for (long i = 0; i < rows.count; i++) {
        const long n = rows.rows[i];
        if (isnan(error_of(held, n, w))) continue;
        const double y = held->truth->values[n * W + w], step = y - mean;
        mean += step / ++count;
        squares += step * (y - mean);
        errors += cof_square(error_of(held, n, w));
        claimed += held->blend->variance[n * W + w];
    }
    made->inflation[w] = 1;
    if (!(squares > 0 && errors > 0)) return;
    made->spread[w] = squares / count;
    made->floor[w] = FLOOR * fmax(errors, claimed) / count;
    for (long i = 0; i < rows.count; i++) {
        const double error = error_of(held, rows.rows[i], w);
        if (!isnan(error))
            ratios +=
                error * error / (held->blend->variance[rows.rows[i] * W + w] + made->floor[w]);
    }
    made->inflation[w] = ratios / count;
}

static cof_status fit_variances(cof_context *context, const held_out_blend *held, row_list rows,
                                cof_stack_calibration *made)
{
    COF_SCRATCH(scratch, context);
    const long W = held->blend->W;
    double *z = cof_doubles(&scratch, rows.count * W);
    long *order = COF_NEW(&scratch, long, rows.count *W), count = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long w = 0; w < W; w++) {
        fit_column(held, rows, w, made);
        for (long i = 0; made->spread[w] > 0 && i < rows.count; i++) {
            const double variance = held->blend->variance[rows.rows[i] * W + w] + made->floor[w];
            z[count] = fabs(error_of(held, rows.rows[i], w)) / sqrt(made->inflation[w] * variance);
            count += !isnan(z[count]);
        }
    }
    if (count == 0) return COF_OK;
    cof_sort_order(count, z, order);
    const long rank = cof_min((long)ceil(COVERAGE * (double)(count + 1)), count); /* conformal */
    cof_scale(W, cof_square(fmax(z[order[rank - 1]] / NORMAL_QUANTILE, LEAST_FACTOR)),
              made->inflation);
    return COF_OK;
}

static void raise_probabilities(const cof_table *target, double power, double *p)
{
    for (long c = 0; c < target->columns; c++) {
        const long L = cof_max(target->levels[c].count, 1);
        for (long l = 0; l < L; l++) p[l] = pow(p[l] + LEAST_PROBABILITY, power);
        cof_scale(L, 1 / cof_sum(L, p), p);
        p += L;
    }
}

/* The power with the best log density. A standard normal prior on its logarithm keeps it moderate
 * where no held-out label is wrong. */
static cof_status fit_power(cof_context *context, const held_out_blend *held, row_list rows,
                            double *power)
{
    COF_SCRATCH(scratch, context);
    const long W = held->blend->W;
    forecast one;
    COF_TRY(forecast_new(&scratch, 1, W, &one));
    double best = -INFINITY;
    for (int step = -POWER_STEPS; step <= POWER_STEPS; step++) {
        const double trial = exp2((double)step / STEPS_AN_OCTAVE);
        double total = -cof_square(log(trial)) / 2;
        for (long i = 0; i < rows.count; i++) {
            cof_copy(W, held->blend->mean + rows.rows[i] * W, one.mean);
            raise_probabilities(held->target, trial, one.mean);
            total +=
                forecast_log_density(held->target, &one, 0, held->truth->values + rows.rows[i] * W);
        }
        if (!(total > best)) continue;
        best = total;
        *power = trial;
    }
    return COF_OK;
}

cof_status calibration_fit(cof_arena *arena, const held_out_blend *held, row_list rows,
                           cof_stack_calibration *made)
{
    const long W = held->blend->W;
    *made = (cof_stack_calibration){cof_doubles(arena, W), cof_doubles(arena, W),
                                    cof_doubles(arena, W), .power = 1};
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < rows.count; i++)
        made->usual_gaps += held->gaps[rows.rows[i]] / (double)rows.count;
    return held->target->levels ? fit_power(arena->context, held, rows, &made->power)
                                : fit_variances(arena->context, held, rows, made);
}

void calibration_apply(const cof_stack_calibration *calibration, const cof_table *target,
                       double gaps, long row, forecast *blend)
{
    double *mean = blend->mean + row * blend->W, *variance = blend->variance + row * blend->W;
    const double usual = calibration->usual_gaps;
    const double unknown = gaps > usual ? (gaps - usual) / (1 - usual) : 0;
    if (target->levels)
        raise_probabilities(target, calibration->power * (1 - unknown) + unknown, mean);
    for (long w = 0; w < blend->W; w++) {
        const double own = calibration->inflation[w] * (variance[w] + calibration->floor[w]);
        variance[w] = target->levels ? mean[w] * (1 - mean[w])
                                     : own + unknown * fmax(calibration->spread[w] - own, 0);
    }
}

double forecast_log_density(const cof_table *target, const forecast *calibrated, long row,
                            const double *truth)
{
    const double *mean = calibrated->mean + row * calibrated->W,
                 *variance = calibrated->variance + row * calibrated->W;
    double total = 0;
    for (long w = 0; w < calibrated->W; w++) {
        const double error = truth[w] - mean[w];
        if (isnan(error)) continue;
        if (target->levels)
            total += truth[w] > 0 ? log(mean[w]) : 0;
        else if (variance[w] > 0)
            total -= (COF_LOG_2PI + log(variance[w]) + error * error / variance[w]) / 2;
    }
    return total;
}
