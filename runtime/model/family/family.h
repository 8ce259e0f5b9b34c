/* A family is p(y | f): the distribution of a node's cells, given its map's output. Each has one
 * file here, which defines cof_NAME_family, and one row among the compiler's words. */
#ifndef COF_MODEL_FAMILY_FAMILY_H
#define COF_MODEL_FAMILY_FAMILY_H

#include "runtime/base/random.h"
#include "runtime/data/data.h"

/* What the mean of a cell is. */
typedef enum {
    COF_NUMBERS,       /* y = f + noise, in modelled units */
    COF_RATES,         /* positive */
    COF_PROBABILITIES, /* within 0..1 */
    COF_SHARES         /* the same, and those of one table column's indicators sum to 1 */
} cof_support;

/* A family with its parameters, for D columns. */
typedef struct {
    const struct cof_family *family;
    long D;
    const long *column;             /* [D] the table column behind each, which groups indicators */
    double constant;                /* the number that the model gives it, such as `df` */
    const double *dispersion;       /* [D], repeated if isotropic; a normal's noise variance */
    const double *noise_covariance; /* [D,D] if the noise is full, otherwise NULL */
    const double *group_dispersion; /* [G,D] or NULL: see model/groups.h */
    long P;                         /* the dispersion is [D,P] if the family has a prior on it */
    const double *column_mean;      /* by table column, of counts in training */
    const cof_levels *levels;       /* by table column */
    double offset;      /* of the row in hand: see data/exposure.h. Counts add it to f */
    const double *seen; /* [D] its cells, on which `moments` may condition; or NULL */
} cof_likelihood;

/* One row, with independent f_d ~ N(mean_d, variance_d). All but the first two may be NULL. */
typedef struct {
    const double *y, *mean, *variance; /* [D]; y is NaN at a gap */
    double *d_mean, *d_variance;       /* [D] zero on entry */
    double *d_dispersion;              /* shaped as the dispersion; added to */
    double *value; /* [D] zero on entry: each cell's share; a group has its own at the first */
} cof_cells;

/* An exponential family at a given mean: log p(y) = y natural - cumulant + a term of y alone. */
typedef struct {
    double natural, cumulant, variance;
} cof_natural;

/* Entries marked optional may be NULL. */
typedef struct cof_family {
    const char *name;
    cof_support support;
    bool is_gaussian;       /* log p is quadratic in f, so f can be integrated out */
    bool ties_columns;      /* a row's cells are one group: they are not independent given f */
    const char *dispersion; /* the path of that positive parameter in a fit; NULL if it has none */

    /* Optional. The dispersion's logarithms are normal a priori, with this standard deviation. Sets
     * their centres [D,P], which may be the best for the present dispersion, and returns the log
     * density of whatever it fitted for that. */
    double prior_spread;
    double (*prior)(const cof_likelihood *likelihood, double *centre);

    /* The f at which a cell has this mean, which lies inside the support. NULL for the identity. */
    double (*link)(double mean);

    /* Optional. Makes n observed cells of one column fit for the least squares of a start. */
    cof_status (*temper)(cof_context *context, long n, double *cells);

    /* E log p(y | f) over the observed cells, with every constant, or a lower bound that is exact
     * where f is certain. -2 d_variance is a cell's working weight, and is never negative. NULL for
     * a family that has no density. Those of COF_NUMBERS need not give each cell's value. */
    double (*expect)(const cof_likelihood *likelihood, const cof_cells *cells);

    /* Optional. log E p(y | f), where that is known; it takes no gradients. */
    double (*marginal)(const cof_likelihood *likelihood, const cof_cells *cells);

    /* Optional. Column d's distribution where its mean is `mean`. */
    cof_natural (*natural)(const cof_likelihood *likelihood, long d, double mean);

    /* Replaces one row's moments [D] of f by those of y. */
    void (*moments)(const cof_likelihood *likelihood, double *mean, double *variance);

    /* Optional. p(a cell of column d is at most y), where `moments` gave it these moments. */
    double (*cdf)(const cof_likelihood *likelihood, long d, double mean, double variance, double y);

    /* Optional, for ordered levels. Sets column d's cut points, and returns how many it has. */
    long (*cut_points)(const cof_likelihood *likelihood, long d, double *cut);

    /* With those: each level's probability, for a cell with these moments. */
    void (*probabilities)(const cof_likelihood *likelihood, long d, double mean, double variance,
                          double *probability);

    /* Replaces one row f [D] by a draw of y. */
    cof_status (*draw)(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f);
} cof_family;

#define COF_SMALLEST_MEAN 1e-12 /* of a probability or a rate whose logarithm is taken */

static inline double cof_cell_variance(const cof_cells *cells, long d)
{
    return cells->variance ? cells->variance[d] : 0;
}

static inline void cof_cell_gradient(const cof_cells *cells, long d, double d_mean,
                                     double d_variance)
{
    if (cells->d_mean) cells->d_mean[d] = d_mean;
    if (cells->d_variance) cells->d_variance[d] = d_variance;
}

static inline double cof_cell_value(const cof_cells *cells, long d, double value)
{
    if (cells->value) cells->value[d] = value;
    return value;
}

/* One past the last indicator of the table column that starts at `first`. */
static inline long cof_indicators_end(const cof_likelihood *likelihood, long first)
{
    long end = first + 1;
    while (end < likelihood->D && likelihood->column[end] == likelihood->column[first]) end++;
    return end;
}

/* Those that the runtime itself names. Generated code declares any other. */
extern const cof_family cof_normal_family, cof_poisson_family;

#endif
