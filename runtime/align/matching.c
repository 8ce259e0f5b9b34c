#include "runtime/align/matching.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { BLOCK = 8 };
static const double NEGLIGIBLE = -60; /* nats below a row's best */

cof_status cof_matching_open(cof_arena *arena, long A, long B, const long *known, double doubt,
                             cof_matching *matching)
{
    *matching = (cof_matching){.A = A,
                               .B = B,
                               .known = known,
                               .owner = COF_NEW(arena, long, B),
                               .doubt = doubt,
                               .P = cof_doubles(arena, A * B),
                               .alone = cof_doubles(arena, A),
                               .c = cof_doubles(arena, B),
                               .work = cof_doubles(arena, A + B)};
    COF_TRY(cof_arena_status(arena));
    for (long j = 0; j < B; j++) matching->owner[j] = COF_NONE;
    for (long i = 0; i < A; i++) {
        if (known[i] == COF_NONE) continue;
        matching->owner[known[i]] = i;
        matching->known_count++;
    }
    cof_matching_reset(matching);
    return COF_OK;
}

/* How many of a table's rows are expected to be in no true known pair. */
static double in_question(const cof_matching *self, long rows)
{
    return (double)rows - (1 - self->doubt) * (double)self->known_count;
}

/* The prior probability that such a row stays alone. */
static double slack(const cof_matching *self, long rows, double share)
{
    return 1 - share * in_question(self, self->A) / in_question(self, rows);
}

double cof_matching_activity(const cof_matching *matching, double share)
{
    return share / (slack(matching, matching->A, share) * slack(matching, matching->B, share) *
                    in_question(matching, matching->B));
}

double cof_matching_swap_bonus(const cof_matching *matching)
{
    return sqrt((double)matching->known_count / matching->doubt);
}

void cof_matching_reset(cof_matching *matching)
{
    for (long j = 0; j < matching->B; j++)
        matching->c[j] =
            slack(matching, matching->B, COF_USUAL_SHARE) *
            (matching->owner[j] != COF_NONE && matching->doubt > 0 ? matching->doubt : 1);
}

cof_status cof_matching_score(cof_context *context, const cof_matching *matching, long W,
                              const double *x, const double *y, const long *group, long chosen)
{
    enum { AT_ONCE = 128 };
    COF_SCRATCH(scratch, context);
    const long B = matching->B;
    double *packed = cof_doubles(&scratch, AT_ONCE * W), *S = cof_doubles(&scratch, AT_ONCE * B);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < matching->A;) {
        long rows[AT_ONCE], count = 0;
        for (; i < matching->A && count < AT_ONCE; i++)
            if (group[i] == chosen) rows[count++] = i;
        for (long k = 0; k < count; k++) cof_copy(W, x + rows[k] * W, packed + k * W);
        cof_gemm(COF_N, COF_T, count, B, W, 1, packed, y, 0, S);
        for (long k = 0; k < count; k++) cof_copy(B, S + k * B, matching->P + rows[k] * B);
    }
    return COF_OK;
}

static bool is_fixed(const cof_matching *self, long i)
{
    return self->doubt == 0 && self->known[i] != COF_NONE;
}

/* Turns row i into weights of at most 1, and returns the weight of staying alone. */
static double exponentiate(const cof_matching *self, long i)
{
    double *row = self->P + i * self->B, best = 0;
    if (is_fixed(self, i)) {
        cof_fill(self->B, 0, row);
        row[self->known[i]] = 1;
        return 0;
    }
    if (self->known[i] != COF_NONE)
        row[self->known[i]] +=
            log((1 - self->doubt) / cof_square(self->doubt) * in_question(self, self->B) /
                COF_USUAL_SHARE / cof_matching_swap_bonus(self));
    for (long j = 0; j < self->B; j++) {
        if (self->doubt == 0 && self->owner[j] != COF_NONE) row[j] = -INFINITY;
        best = row[j] > best ? row[j] : best;
    }
    for (long j = 0; j < self->B; j++) row[j] = row[j] - best > NEGLIGIBLE ? exp(row[j] - best) : 0;
    return exp(-fmin(best, 200));
}

/* One pass: r from c, and then c from r. */
static void scale_once(const cof_matching *self, const double *weight_alone)
{
    const long B = self->B;
    const double z = cof_matching_activity(self, COF_USUAL_SHARE);
    double *claimed = self->work + self->A, r[BLOCK];
    cof_fill(B, 0, claimed);
    for (long first = 0; first < self->A; first += BLOCK) {
        const long rows = cof_min(BLOCK, self->A - first);
        cof_gemv(COF_N, rows, B, 1, self->P + first * B, self->c, 0, r);
        for (long k = 0; k < rows; k++) {
            const double total = r[k] + weight_alone[first + k] / z;
            r[k] = is_fixed(self, first + k) ? 0 : 1 / total;
        }
        cof_gemv(COF_T, rows, B, 1, self->P + first * B, r, 1, claimed);
    }
    for (long j = 0; j < B; j++) self->c[j] = fmax(1 / (1 + claimed[j]), 1e-100);
}

void cof_matching_solve(cof_matching *matching, long iterations)
{
    const long A = matching->A, B = matching->B;
    double *weight_alone = matching->work;
#pragma omp parallel for schedule(static) if (A * B > 1000000)
    for (long i = 0; i < A; i++) weight_alone[i] = exponentiate(matching, i);
    for (long step = 0; step < iterations; step++) scale_once(matching, weight_alone);
    for (long i = 0; i < A; i++) {
        double *row = matching->P + i * B;
        const double alone = weight_alone[i] / cof_matching_activity(matching, COF_USUAL_SHARE);
        const double over = 1 / (alone + cof_dot(B, row, matching->c));
        for (long j = 0; j < B; j++) row[j] *= matching->c[j] * over;
        matching->alone[i] = alone * over;
    }
}

double cof_matching_sharpness(const cof_matching *matching)
{
    double largest = 0, paired = 0;
    for (long i = 0; i < matching->A; i++) {
        if (is_fixed(matching, i)) continue;
        double most = 0;
        for (const double *p = matching->P + i * matching->B, *end = p + matching->B; p < end; p++)
            most = *p > most ? *p : most;
        largest += most;
        paired += 1 - matching->alone[i];
    }
    return paired > 0 ? largest / paired : 0;
}
