/* The dispersion of a node that is not normal, whatever its family. It is a point, whose logarithm
 * takes a Newton step along with its column's weights. The curvature is the sum of the cells'
 * squared scores (Berndt, Hall, Hall and Hausman 1974), so a family gives only its gradient. */
#include "runtime/train/variational/rows.h"

/* Of a logarithm: far from its optimum the curvature is a poor guide. */
static const double LONGEST_STEP = 1;
static const double LEAST_DISPERSION = 1e-6, MOST_DISPERSION = 1e4;

/* The sums are a quadratic in u = log dispersion, shift u - precision u^2 / 2, so that those of
 * minibatches at other dispersions can be averaged. */
void cof_vb_add_scores(const cof_vb_term *v, long count, const double *gradients, double *sums)
{
    enum { TILE = 256 };
    const long size = v->dispersions;
    for (long first = 0; first < size; first += TILE) {
        const long width = cof_min(TILE, size - first);
        double total[TILE] = {0}, square[TILE] = {0};
        for (const double *g = gradients + first; g < gradients + count * size; g += size) {
#pragma omp simd
            for (long i = 0; i < width; i++) total[i] += g[i], square[i] += g[i] * g[i];
        }
        for (long i = 0; i < width; i++) {
            const double now = v->dispersion[first + i], precision = now * now * square[i];
            sums[first + i] += now * total[i] + precision * log(now);
            sums[size + first + i] += precision;
        }
    }
}

double cof_vb_dispersion_prior(const cof_vb_term *v)
{
    return cof_likelihood_prior(&v->likelihood, v->prior_centre, NULL);
}

void cof_vb_add_dispersion_priors(const cof_vb_term *v, double *value)
{
    for (long i = 0; i < v->dispersions; i++)
        value[i / v->likelihood.P] -=
            0.5 * cof_square((log(v->dispersion[i]) - v->prior_centre[i]) /
                             v->likelihood.family->prior_spread);
}

/* A log likelihood that is linear in the dispersion has a curvature in u as large as its slope. */
void cof_vb_move_dispersion(cof_vb_term *v, const double *step)
{
    for (long i = 0; i < v->dispersions; i++) {
        const double u = log(v->dispersion[i]), precision = v->scores[v->dispersions + i];
        const double slope = v->scores[i] - precision * u;
        const double pull = 1 / cof_square(v->likelihood.family->prior_spread);
        const double newton =
            (slope - pull * (u - v->prior_centre[i])) / (precision + fmax(-slope, 0) + pull);
        const double share = step ? step[i / v->likelihood.P] : 1;
        const double next = exp(u + share * fmax(-LONGEST_STEP, fmin(newton, LONGEST_STEP)));
        v->dispersion[i] = fmax(LEAST_DISPERSION, fmin(next, MOST_DISPERSION));
    }
}
