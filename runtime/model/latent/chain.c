#include "runtime/model/latent/chain.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

enum { LONGEST_DENSE = 4000 };

cof_status cof_chain_init(cof_chain *chain, cof_arena *arena, const char *name,
                          const cof_kernel *kernel, long K, const double *theta, long longest)
{
    chain->order = cof_filter_order(kernel, K);
    if (chain->order < 0 && longest > LONGEST_DENSE)
        return COF_FAIL(
            arena->context,
            "a sequence has %ld rows, and the kernel of the gp prior of '%s' allows %d, "
            "as its cost is cubic; use matern32 or matern52 on one column of times, "
            "or cut the sequences with 'by'",
            longest, name, LONGEST_DENSE);
    chain->scratch =
        cof_doubles(arena, chain->order < 0 ? 3 * longest * longest
                                            : longest * cof_filter_scratch(chain->order));
    return cof_covariance_init(&chain->covariance, arena, kernel, K, theta);
}

/* dC = logdet_weight C^-1 + solved solved' / 2 - C^-1 diag(w) C^-1. */
bool cof_chain_dense(const cof_chain *chain, cof_chain_job *job)
{
    const long T = job->T;
    double *C = chain->scratch, *dC = C + T * T, *weighted = dC + T * T;
    cof_covariance_gram(&chain->covariance, T, job->time, C);
    for (long t = 0; t < T; t++) C[t * T + t] += COF_TIME_JITTER + (job->noise ? job->noise[t] : 0);
    if (!cof_cholesky(T, C)) return false;
    job->logdet = cof_cholesky_logdet(T, C);
    if (job->y) {
        cof_copy(T, job->y, job->solved);
        cof_cholesky_solve(T, 1, C, job->solved);
    }
    if (!job->d_noise && !job->d_theta) return true;

    cof_fill(T * T, 0, dC);
    if (job->w || job->logdet_weight != 0) {
        cof_cholesky_inverse(T, C);
        cof_axpy(T * T, job->logdet_weight, C, dC);
    }
    if (job->y) cof_syrk(COF_N, T, 1, 0.5, job->solved, 1, dC);
    if (job->w) {
        for (long i = 0; i < T * T; i++) weighted[i] = job->w[i / T] * C[i];
        cof_gemm(COF_N, COF_N, T, T, T, -1, C, weighted, 1, dC);
    }
    for (long t = 0; job->d_noise && t < T; t++) job->d_noise[t] = dC[t * T + t];
    if (job->d_theta)
        cof_covariance_gram_backprop(&chain->covariance, T, job->time, dC, NULL, job->d_theta);
    return true;
}

bool cof_chain_run(const cof_chain *chain, cof_chain_job *job)
{
    return chain->order < 0 ? cof_chain_dense(chain, job) : cof_chain_filter(chain, job);
}
