#include "runtime/train/gradient/correction.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

#include <math.h>

typedef struct cof_slopes {
    long count;
    bool per_row, positive;
    const double *value;
    double *gradient;
    double *slope, *anchor; /* [count] */
} slopes;

static slopes slopes_of(cof_arena *arena, long count, bool per_row, bool positive,
                        const double *value, double *gradient)
{
    return (slopes){count,
                    per_row,
                    positive,
                    value,
                    gradient,
                    cof_doubles(arena, count),
                    cof_doubles(arena, count)};
}

cof_status cof_correction_init(cof_correction *correction, cof_arena *arena,
                               const cof_moments *moments, const cof_parameter *first)
{
    const long rows = moments->data->rows;
    long count = 2;
    for (const cof_parameter *p = first; p; p = p->next) count += !p->spec.learned;
    slopes *next = COF_NEW(arena, slopes, count);
    COF_TRY(cof_arena_status(arena));
    *correction = (cof_correction){arena->context, rows, count, next, 0};
    const long size = rows * moments->Q;
    *next++ = slopes_of(arena, size, true, false, moments->mean, moments->d_mean);
    *next++ = slopes_of(arena, size, true, true, moments->variance, moments->d_variance);
    for (const cof_parameter *p = first; p; p = p->next)
        if (!p->spec.learned)
            *next++ = slopes_of(arena, p->spec.count, p->spec.per_row, p->spec.positive, p->value,
                                p->gradient);
    return cof_arena_status(arena);
}

void cof_correction_clear(cof_correction *correction)
{
    correction->level = 0;
    for (slopes *s = correction->slopes; s < correction->slopes + correction->count; s++)
        cof_fill(s->count, 0, s->slope);
}

void cof_correction_take(cof_correction *correction, double sign, double value)
{
    correction->level += sign * value;
    for (slopes *s = correction->slopes; s < correction->slopes + correction->count; s++) {
        cof_axpy(s->count, sign, s->gradient, s->slope);
        cof_copy(s->count, s->value, s->anchor);
    }
}

/* A tangent that rewards a variance for growing overshoots, or runs away. So above its anchor a,
 * such a value v counts only as a (2 - a / v). A bend at 2 a made the digits' rows oscillate. */
COF_EVERY_WIDTH static double add_slopes(const slopes *s)
{
    const double *slope = s->slope, *anchor = s->anchor, *value = s->value;
    const double never = s->positive ? 0 : INFINITY;
    double sum = 0, *gradient = s->gradient;
#pragma omp simd reduction(+ : sum)
    for (long i = 0; i < s->count; i++) {
        const bool bends = (slope[i] > never) & (value[i] > anchor[i]);
        const double share = (bends ? anchor[i] : 1) / (bends ? value[i] : 1);
        sum += slope[i] * share * (value[i] - anchor[i]);
        gradient[i] += slope[i] * share * share;
    }
    return sum;
}

double cof_correction_apply(const cof_correction *correction)
{
    double sums[2] = {correction->level, 0}; /* shared by the ranks; this one's own */
    for (const slopes *s = correction->slopes; s < correction->slopes + correction->count; s++)
        sums[s->per_row] += add_slopes(s);
    cof_sum_ranks(correction->context, 1, &sums[1]);
    return sums[0] + sums[1];
}

void cof_correction_keep(cof_correction *correction, const cof_checkpoint *checkpoint)
{
    const long N = correction->rows;
    for (long i = 0; i < correction->count; i++) {
        const cof_checkpoint own = cof_checkpoint_within(checkpoint, "correction", i);
        const slopes *s = &correction->slopes[i];
        for (int j = 0; j < 2; j++) {
            const char *name = j ? "anchor" : "slope";
            double *values = j ? s->anchor : s->slope;
            if (s->per_row)
                cof_keep_rows(&own, name, N, s->count / N, values);
            else
                cof_keep(&own, name, s->count, values);
        }
    }
    cof_keep(checkpoint, "correction_level", 1, &correction->level);
}
