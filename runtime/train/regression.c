#include "runtime/train/regression.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { MOST_STEPS = 500 };

typedef struct {
    const cof_context *context;
    cof_glm problem;
    double *outputs; /* [N, max(L,1)] scratch */
} fitting;

/* Minus the log posterior of W. The intercepts' prior is all but flat. */
static cof_status penalised_loss(void *closure, const double *W, double *value, double *gradient)
{
    const fitting *self = closure;
    const cof_glm *problem = &self->problem;
    const long N = problem->N, K = problem->K, L = cof_max(problem->L, 1);
    *value = 0;
    cof_gemm(COF_N, COF_T, N, L, K, 1, problem->X, W, 0, self->outputs);
    for (long n = 0; n < N; n++) {
        double *row = self->outputs + n * L; /* becomes the loss's derivative */
        const double y = problem->y[n];
        if (isnan(y)) {
            cof_fill(L, 0, row);
        } else if (problem->L == 0) {
            row[0] -= y;
            *value += row[0] * row[0] / 2;
        } else {
            *value -= row[(long)y];
            *value += cof_softmax(L, row);
            row[(long)y]--;
        }
    }
    cof_gemm(COF_T, COF_N, L, K, N, 1, self->outputs, problem->X, 0, gradient);
    cof_sum_ranks(self->context, 1, value);
    cof_sum_ranks(self->context, L * K, gradient);
    for (long i = 0; i < L * K; i++) {
        const double pull = (i % K == K - 1 ? 1e-4 : 1) * W[i];
        gradient[i] += pull;
        *value += pull * W[i] / 2;
    }
    return COF_OK;
}

cof_status cof_regress(cof_context *context, const cof_glm *problem, double *W)
{
    COF_SCRATCH(scratch, context);
    const long L = cof_max(problem->L, 1), n = L * problem->K;
    fitting self = {context, *problem, cof_doubles(&scratch, problem->N * L)};
    const cof_objective objective = {.n = n, .evaluate = penalised_loss, .closure = &self};
    cof_minimiser *minimiser = NULL;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_lbfgs.create(&scratch, &objective, &minimiser));
    cof_fill(n, 0, minimiser->x);
    COF_TRY(cof_minimise(minimiser, MOST_STEPS, 1e-9));
    cof_copy(n, minimiser->x, W);
    return COF_OK;
}
