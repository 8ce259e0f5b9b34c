/* A network's starting weights. */
#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/network/net.h"

static const double RIDGE = 0.01; /* as a share of the inputs' mean variance */

/* W [O,I] = T' X (X'X + ridge)^-1 for centred X [n,I] and T [n,O], by the smaller Gram matrix. */
static cof_status solve_ridge(cof_arena *scratch, long n, long I, long O, const double *X,
                              double *T, double *W)
{
    const long size = cof_min(n, I);
    double *gram = cof_doubles(scratch, size * size), *Wt = cof_doubles(scratch, I * O);
    COF_TRY(cof_arena_status(scratch));
    cof_syrk(I <= n ? COF_T : COF_N, size, n + I - size, 1, X, 0, gram);
    cof_add_diagonal(size, RIDGE * cof_trace(size, gram) / (double)cof_max(size, 1) + 1e-12, gram);
    if (!cof_cholesky(size, gram))
        return COF_FAIL_NUMERIC(scratch->context, "a network's inputs are not finite");
    if (I > n) cof_cholesky_solve(n, O, gram, T);
    cof_gemm(COF_T, COF_N, I, O, n, 1, X, T, 0, Wt);
    if (I <= n) cof_cholesky_solve(I, O, gram, Wt);
    cof_transpose(I, O, Wt, W);
    return COF_OK;
}

/* The affine map from X [n,I] nearest to T [n,O]: its weights [O,I], then its bias. */
static cof_status regress(cof_context *context, long n, long I, long O, const double *X,
                          const double *T, double *theta)
{
    COF_SCRATCH(scratch, context);
    double *centred_x = cof_centred_copy(&scratch, n, I, X);
    double *centred_t = cof_centred_copy(&scratch, n, O, T), *mean_x = cof_doubles(&scratch, I);
    COF_TRY(cof_arena_status(&scratch));
    double *bias = theta + O * I;
    for (long i = 0; i < I; i++) mean_x[i] = X[i] - centred_x[i];
    for (long o = 0; o < O; o++) bias[o] = T[o] - centred_t[o];
    COF_TRY(solve_ridge(&scratch, n, I, O, centred_x, centred_t, theta));
    cof_gemv(COF_N, O, I, -1, theta, mean_x, 1, bias);
    return COF_OK;
}

/* Makes the first few units of each layer carry the best linear map, where their activation is
 * nearly straight. Random units alone would lose much of it in a network that narrows. */
static cof_status carry_linear_map(const cof_net_pass *pass, cof_context *context, long rows,
                                   const double *T, double *theta)
{
    const cof_net *net = &pass->net;
    const double gain = 0.3, kept_noise = 0.05;
    COF_SCRATCH(scratch, context);
    double *linear = cof_doubles(&scratch, net->outputs * (net->inputs + 1));
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(regress(context, rows, net->inputs, net->outputs, pass->in, T, linear));
    for (long l = 0, carried = net->outputs; l < net->network->depth; l++) {
        const long I = pass->layers[l].inputs, O = pass->layers[l].outputs;
        carried = cof_min(carried, O);
        cof_scale(carried * I, kept_noise, theta);
        if (l == 0) cof_axpy(carried * I, gain, linear, theta);
        for (long o = 0; o < carried; o++) {
            if (l > 0) theta[o * I + o] += 1;
            theta[O * I + o] = l == 0 && net->network->rectified;
        }
        theta += O * (I + 1);
    }
    return COF_OK;
}

cof_status cof_net_start(cof_net_pass *pass, cof_context *context, long rows, const double *T,
                         cof_random *random, double *theta)
{
    const cof_net *net = &pass->net;
    const long depth = net->network->depth;
    const double gain = net->network->rectified ? 2 : 1, bias_spread = 0.5;
    double *next = theta;
    cof_fill(cof_net_size(net), 0, theta);
    for (const cof_layer *layer = pass->layers; layer < pass->layers + depth; layer++) {
        const double spread = sqrt(gain / (double)cof_max(layer->inputs, 1));
        for (long i = 0; i < layer->outputs * layer->inputs; i++)
            *next++ = spread * cof_random_normal(random);
        for (long o = 0; o < layer->outputs; o++) *next++ = bias_spread * cof_random_normal(random);
    }
    if (depth > 0 && net->outputs < net->inputs)
        COF_TRY(carry_linear_map(pass, context, rows, T, theta));
    cof_net_forward(pass, theta, rows);
    const cof_layer *last = &pass->layers[depth];
    return regress(context, rows, last->inputs, last->outputs, last->in, T, next);
}
