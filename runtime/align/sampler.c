#include "runtime/align/sampler.h"

#include "runtime/base/vector.h"

#include <math.h>

enum { BURN_IN = 400, LEARNING_INTERVAL = 20 };

/* Sinkhorn's marginals count as so many sweeps, and the usual share as so many rows. */
static const double PRIOR_SWEEPS = 10, PRIOR_ROWS = 20;

/* Whatever the scaling, a matching's weight is the product of P_ij over its pairs, r_i over the
 * rows that are alone, and c_j over the columns that are. */
typedef struct {
    const cof_matching *matching; /* whose rows hold cumulative sums */
    long *column, *row;           /* [A], [B] */
    double favour;                /* a further factor for each pair */
} chain;

static double weight(const chain *self, long i, long j)
{
    const double *sums = self->matching->P + i * self->matching->B;
    return sums[j] - (j > 0 ? sums[j - 1] : 0);
}

static long propose(const chain *self, long i, double uniform)
{
    const long B = self->matching->B;
    const double *sums = self->matching->P + i * B;
    long low = 0;
    for (long high = B; low < high;) {
        const long middle = (low + high) / 2;
        if (sums[middle] <= uniform)
            low = middle + 1;
        else
            high = middle;
    }
    return low < B ? low : COF_NONE;
}

/* Whether row i has lost its known partner, other than by a swap or to no other row. */
static bool is_stray(const chain *self, long i)
{
    const long known = self->matching->known[i], j = self->column[i];
    if (known == COF_NONE || j == known) return false;
    if (j == COF_NONE) return self->row[known] != COF_NONE;
    const long other = self->matching->owner[j];
    return other == COF_NONE || self->column[other] != known;
}

/* Among the rows that a move can concern. */
static int count_strays(const chain *self, const long rows[4])
{
    int count = 0;
    for (int k = 0; k < 4; k++) {
        bool is_new = rows[k] != COF_NONE;
        for (int l = 0; l < k; l++) is_new &= rows[l] != rows[k];
        count += is_new && is_stray(self, rows[k]);
    }
    return count;
}

/* Row i takes column j, and row k, which had it, takes i's. j and k may be COF_NONE. */
static void exchange(const chain *self, long i, long j, long k)
{
    const long old = self->column[i];
    self->column[i] = j;
    if (j != COF_NONE) self->row[j] = i;
    if (k != COF_NONE) self->column[k] = old;
    if (old != COF_NONE) self->row[old] = k;
}

/* How the prior changes if row i takes column j, and row k takes i's. */
static double prior_ratio(const chain *self, long i, long j, long k)
{
    const long old = self->column[i], *owner = self->matching->owner;
    const long rows[] = {i, k, old == COF_NONE ? COF_NONE : owner[old],
                         j == COF_NONE ? COF_NONE : owner[j]};
    int fewer = count_strays(self, rows);
    exchange(self, i, j, k);
    fewer -= count_strays(self, rows);
    if (k != COF_NONE && old == COF_NONE)
        exchange(self, k, j, i);
    else
        exchange(self, i, old, k);
    return pow(cof_matching_swap_bonus(self->matching), fewer);
}

/* Row i proposes a column j, or none. A row k that holds j gets what i had. The proposal's
 * probability cancels row i's own weights, so only the others' stand in the ratio. */
static void move(const chain *self, cof_random *random)
{
    const cof_matching *matching = self->matching;
    const long i = cof_random_below(random, matching->A), old = self->column[i];
    const long j = propose(self, i, cof_random_uniform(random));
    if (j == old) return;
    const long k = j == COF_NONE ? COF_NONE : self->row[j];
    double after = old == COF_NONE ? self->favour : matching->c[old];
    double before = j == COF_NONE ? self->favour : matching->c[j];
    if (k != COF_NONE) { /* if i had none, the way back is k's proposal */
        after = old == COF_NONE ? matching->alone[k] : weight(self, k, old);
        before = old == COF_NONE ? matching->alone[i] : weight(self, k, j);
    }
    if (matching->doubt > 0) after *= prior_ratio(self, i, j, k);
    if (cof_random_uniform(random) * before < after) exchange(self, i, j, k);
}

/* A step of stochastic EM. */
static void learn_share(chain *self)
{
    const cof_matching *matching = self->matching;
    double paired = -(double)matching->known_count;
    for (long i = 0; i < matching->A; i++) paired += self->column[i] != COF_NONE;
    const double share = (fmax(0, paired) + PRIOR_ROWS * COF_USUAL_SHARE) /
                         ((double)(matching->A - matching->known_count) + PRIOR_ROWS);
    self->favour =
        cof_matching_activity(matching, share) / cof_matching_activity(matching, COF_USUAL_SHARE);
}

cof_status cof_matching_sample(cof_context *context, const cof_matching *matching, long sweeps,
                               cof_random *random, long *partner)
{
    COF_SCRATCH(scratch, context);
    const long A = matching->A, B = matching->B;
    chain self = {matching, partner, COF_NEW(&scratch, long, B), 1};
    int *visits = COF_NEW(&scratch, int, A *sweeps);
    COF_TRY(cof_arena_status(&scratch));
    /* Where only clusters are matched, the data say next to nothing of how many rows have partners,
     * and any imbalance in the ratios would drive that share to 0. */
    const bool learns = matching->doubt == 0 && cof_matching_sharpness(matching) >= COF_HOPELESS;
    for (long j = 0; j < B; j++) self.row[j] = COF_NONE;
    for (long i = 0; i < A; i++) {
        double *row = matching->P + i * B;
        const long known = matching->known[i];
        partner[i] = known;
        if (known != COF_NONE) self.row[known] = i;
        for (long j = 1; j < B; j++) row[j] += row[j - 1];
    }
    for (long sweep = -BURN_IN; sweep < sweeps; sweep++) {
        for (long i = 0; i < A; i++) move(&self, random);
        if (learns && sweep > -BURN_IN / 2 && sweep < 0 && sweep % LEARNING_INTERVAL == 0)
            learn_share(&self);
        for (long i = 0; sweep >= 0 && i < A; i++) visits[i * sweeps + sweep] = (int)partner[i];
    }
    const double each = 1 / ((double)sweeps + PRIOR_SWEEPS);
    for (long i = 0; i < A; i++) {
        double *row = matching->P + i * B;
        for (long j = B - 1; j >= 0; j--) row[j] = PRIOR_SWEEPS * each * weight(&self, i, j);
        matching->alone[i] *= PRIOR_SWEEPS * each;
        for (const int *j = visits + i * sweeps; j < visits + (i + 1) * sweeps; j++)
            *(*j == COF_NONE ? &matching->alone[i] : &row[*j]) += each;
    }
    return COF_OK;
}
