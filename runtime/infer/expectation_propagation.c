#include "runtime/infer/expectation_propagation.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"

#include <math.h>

static const double MOST_PRECISION = 1e8; /* of a site: a cavity is a difference of two of them */

/* Places list the new and training rows of each sequence that has new ones, in order of time. */
struct cof_ep {
    const cof_fit *fit;
    const cof_latent *latent;
    cof_smoother smoother;
    long K, count, places;
    long *first;               /* [count + 1] each sequence's places */
    long *place, *sequence;    /* [rows] of each new row */
    bool *observed;            /* [rows] */
    long *observed_count;      /* [count] */
    double *time;              /* [places,K] */
    double *precision, *shift; /* [size,places] the sites */
    double *mean, *variance;   /* [size,places] */
    double *log_normaliser;    /* [count] */
    double *log_baseline;      /* [count] the same for the training rows alone */
};

cof_status cof_training_order(cof_arena *arena, const cof_time_fit *prior, long **order)
{
    double *key = cof_doubles(arena, prior->N);
    long *by_time = COF_NEW(arena, long, prior->N);
    *order = COF_NEW(arena, long, prior->N);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < prior->N; n++) key[n] = prior->time[n * prior->K];
    cof_sort_order(prior->N, key, by_time);
    for (long i = 0; i < prior->N; i++) key[i] = prior->sequence[by_time[i]];
    cof_sort_order(prior->N, key, *order);
    for (long i = 0; i < prior->N; i++) (*order)[i] = by_time[(*order)[i]];
    return COF_OK;
}

cof_status cof_usual_interval(cof_arena *arena, const cof_time_fit *prior, double *interval)
{
    double *gap = cof_doubles(arena, prior->N);
    long *order = NULL, count = 0;
    COF_TRY(cof_training_order(arena, prior, &order));
    for (long i = 1; i < prior->N; i++) {
        gap[count] = prior->time[order[i] * prior->K] - prior->time[order[i - 1] * prior->K];
        count += gap[count] > 0 && prior->sequence[order[i]] == prior->sequence[order[i - 1]];
    }
    cof_sort_order(count, gap, order);
    *interval = count ? gap[order[count / 2]] : 1;
    return COF_OK;
}

/* Whether a new row with cells, from the sequence's place `from` on, is at this very time. */
static bool is_replaced(const cof_ep *self, const cof_sequences *fresh, long from, long end,
                        const double *time)
{
    for (long i = from; i < end && fresh->time[i * self->K] == time[0]; i++) {
        bool same = self->observed[fresh->row[i]];
        for (long k = 0; k < self->K; k++) same &= fresh->time[i * self->K + k] == time[k];
        if (same) return true;
    }
    return false;
}

/* Lays out sequence s from its new rows and the training rows old [count]; returns how many of
 * those it kept. */
static long merge(cof_ep *self, const cof_time_fit *prior, const cof_sequences *fresh, long s,
                  const long *old, long count)
{
    const long K = self->K, size = self->latent->size, end = fresh->first[s + 1];
    long at = self->first[s], kept = 0;
    for (long i = fresh->first[s], j = 0; i < end || j < count;) {
        if (j == count || (i < end && fresh->time[i * K] < prior->time[old[j] * K])) {
            const long n = fresh->row[i];
            self->sequence[n] = s;
            self->observed_count[s] += self->observed[n];
            self->place[n] = at;
            cof_copy(K, fresh->time + i++ * K, self->time + at++ * K);
            continue;
        }
        const long n = old[j++];
        if (is_replaced(self, fresh, i, end, prior->time + n * K)) continue;
        for (long k = 0; k < size; k++) {
            self->precision[k * self->places + at] = prior->precision[n * size + k];
            self->shift[k * self->places + at] = prior->shift[n * size + k];
        }
        cof_copy(K, prior->time + n * K, self->time + at++ * K);
        kept++;
    }
    self->first[s + 1] = at;
    return kept;
}

static cof_status lay_out(cof_ep *self, const cof_time_fit *prior, const cof_sequences *fresh,
                          long *longest)
{
    COF_SCRATCH(scratch, self->fit->context);
    long *order = NULL, kept = 0;
    COF_TRY(cof_training_order(&scratch, prior, &order));
    for (long s = 0, from = 0, to = 0; s < fresh->count; s++, from = to) {
        while (to < prior->N && prior->sequence[order[to]] <= (double)(s + 1)) to++;
        const bool has_new = fresh->first[s + 1] > fresh->first[s];
        kept += merge(self, prior, fresh, s, order + from, has_new ? to - from : 0);
        *longest = cof_max(*longest, self->first[s + 1] - self->first[s]);
    }
    if (kept > 0 && self->latent->node.by != COF_NONE)
        cof_note(self->fit->context,
                 "some rows have the '%s' of training rows, so they continue those sequences; a "
                 "new sequence needs a new label",
                 self->fit->model->slots[self->latent->node.by].name);
    return COF_OK;
}

cof_status cof_ep_open(cof_arena *arena, const cof_fit *fit, const cof_latent *latent,
                       const cof_data *data, cof_ep **ep)
{
    cof_time_fit *prior = COF_NEW(arena, cof_time_fit, 1);
    cof_ep *self = *ep = COF_NEW(arena, cof_ep, 1);
    COF_TRY(cof_arena_status(arena));
    cof_sequences fresh;
    COF_TRY(cof_time_open(arena, latent, &fit->coding, fit->archive, prior));
    COF_TRY(cof_sequences_find(arena, latent, data, &fresh));
    const long places = data->rows + prior->N, cells = places * latent->size;
    *self = (cof_ep){.fit = fit,
                     .latent = latent,
                     .K = fresh.K,
                     .count = fresh.count,
                     .places = places,
                     .first = COF_NEW(arena, long, fresh.count + 1),
                     .place = COF_NEW(arena, long, data->rows),
                     .sequence = COF_NEW(arena, long, data->rows),
                     .observed = COF_NEW(arena, bool, data->rows),
                     .observed_count = COF_NEW(arena, long, fresh.count),
                     .time = cof_doubles(arena, places * fresh.K),
                     .precision = cof_doubles(arena, cells),
                     .shift = cof_doubles(arena, cells),
                     .mean = cof_doubles(arena, cells),
                     .variance = cof_doubles(arena, cells),
                     .log_normaliser = cof_doubles(arena, fresh.count),
                     .log_baseline = cof_doubles(arena, fresh.count)};
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < data->rows; n++) self->observed[n] = cof_row_is_observed(fit, data, n);
    long longest = 0;
    COF_TRY(lay_out(self, prior, &fresh, &longest));
    COF_TRY(cof_smoother_init(&self->smoother, arena, prior, longest));
    COF_TRY(cof_ep_smooth(self));
    cof_copy(self->count, self->log_normaliser, self->log_baseline);
    return COF_OK;
}

cof_status cof_ep_smooth(cof_ep *ep)
{
    cof_fill(ep->count, 0, ep->log_normaliser);
    for (long s = 0; s < ep->count; s++) {
        const long first = ep->first[s], T = ep->first[s + 1] - first;
        for (long k = 0; T > 0 && k < ep->latent->size; k++) {
            const long at = k * ep->places + first;
            cof_smoothing series = {.T = T,
                                    .time = ep->time + first * ep->K,
                                    .precision = ep->precision + at,
                                    .shift = ep->shift + at,
                                    .mean = ep->mean + at,
                                    .variance = ep->variance + at};
            if (!cof_smooth(&ep->smoother, &series))
                return COF_FAIL(ep->fit->context,
                                "the time kernel of '%s' cannot be factorised at these times; "
                                "check their values and units",
                                ep->latent->name);
            ep->log_normaliser[s] += series.log_normaliser;
        }
    }
    return COF_OK;
}

typedef struct {
    double precision, shift;
} factor;

static factor cavity_at(const cof_ep *self, long at)
{
    return (factor){fmax(1 / self->variance[at] - self->precision[at], 1e-6),
                    self->mean[at] / self->variance[at] - self->shift[at]};
}

void cof_ep_cavity(const cof_ep *ep, long n, double *precision, double *shift)
{
    const long Q = ep->fit->model->dimension_count;
    for (long k = 0; k < ep->latent->size; k++) {
        const long q = ep->latent->offset + k;
        const factor cavity = cavity_at(ep, k * ep->places + ep->place[n]);
        precision[q * Q + q] = cavity.precision;
        shift[q] = cavity.shift;
    }
}

double cof_ep_update(cof_ep *ep, long n, const double *mean, const double *covariance, double step)
{
    const long Q = ep->fit->model->dimension_count;
    double distance = 0;
    for (long k = 0; ep->observed[n] && k < ep->latent->size; k++) {
        const long q = ep->latent->offset + k, at = k * ep->places + ep->place[n];
        const factor cavity = cavity_at(ep, at);
        const double precision =
            fmin(fmax(1 / covariance[q * Q + q] - cavity.precision, 0), MOST_PRECISION);
        const double total = precision + cavity.precision, shift = mean[q] * total - cavity.shift;
        distance = fmax(distance, fabs(mean[q] - ep->mean[at]) * sqrt(total) +
                                      fabs(log(total * ep->variance[at])));
        ep->precision[at] += step * (precision - ep->precision[at]);
        ep->shift[at] += step * (shift - ep->shift[at]);
    }
    return distance;
}

double cof_ep_log_share(const cof_ep *ep, long n)
{
    const long s = ep->sequence[n];
    double share = 0;
    if (ep->observed[n])
        share = (ep->log_normaliser[s] - ep->log_baseline[s]) / (double)ep->observed_count[s];
    for (long k = 0; k < ep->latent->size; k++) {
        const long at = k * ep->places + ep->place[n];
        share -= 0.5 * (log(ep->variance[at]) + cof_square(ep->mean[at]) / ep->variance[at]);
    }
    return share;
}
