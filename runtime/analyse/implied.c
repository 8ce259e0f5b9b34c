#include "runtime/analyse/implied.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

/* A [n,K] and S [n,n], which are zero, of a fit whose nodes hold all its parameters. */
static cof_status assemble(const cof_fit *fit, const cof_ram *ram, double *A, double *S)
{
    COF_SCRATCH(scratch, fit->context);
    const long n = ram->n;
    long *parents = COF_NEW(&scratch, long, ram->K);
    COF_TRY(cof_arena_status(&scratch));
    for (long q = 0; q < ram->Q; q++) cof_copy(ram->Q, fit->correlation + q * ram->Q, S + q * n);
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        const long K = cof_ram_parents(ram, map->node.spec, parents), D = map->node.D;
        const double *full = map->likelihood.noise_covariance;
        for (long d = 0, i = ram->first[s]; d < D; d++, i++) {
            for (long k = 0; k < K; k++)
                A[i * ram->K + parents[k]] = map->weights.loadings[d * K + k];
            A[i * ram->K + ram->Q] = map->weights.intercept[d];
            S[i * n + i] = map->likelihood.dispersion[d];
            if (full) cof_copy(D, full + d * D, S + i * n + ram->first[s]);
        }
    }
    return COF_OK;
}

cof_status cof_implied_of(cof_arena *arena, const cof_fit *fit, cof_implied *implied)
{
    const cof_ram *ram = &implied->ram;
    COF_TRY(cof_ram_of(arena, fit->model, &fit->coding, &implied->ram));
    if (fit->group_rows) implied->ram.by = COF_NONE, implied->ram.groups = 1; /* all together */
    COF_SCRATCH(scratch, fit->context);
    const long n = ram->n, Q = ram->Q, D = ram->D, P = ram->P;
    double *own_A = cof_doubles(&scratch, n * ram->K), *own_S = cof_doubles(&scratch, n * n);
    double *work = cof_doubles(&scratch, n * n), *C = cof_doubles(&scratch, n * n);
    double *M = cof_doubles(&scratch, n * P);
    implied->Sigma = cof_doubles(arena, ram->groups * D * D);
    implied->B = cof_doubles(arena, ram->groups * D * P);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    const double *A = own_A, *S = own_S;
    COF_TRY(cof_ram_is_held(fit->archive) ? cof_ram_load(ram, fit->archive, &A, &S)
                                          : assemble(fit, ram, own_A, own_S));
    for (long g = 0; g < ram->groups; g++) {
        cof_ram_moments(ram, A + g * n * ram->K, S + g * n * n, work, C, M);
        for (long d = 0; d < D; d++)
            cof_copy(D, C + (Q + d) * n + Q, implied->Sigma + (g * D + d) * D);
        cof_copy(D * P, M + Q * P, implied->B + g * D * P);
    }
    return COF_OK;
}

cof_status cof_implied_rows(const cof_implied *implied, cof_context *context, const cof_data *data,
                            long count, const long *rows, double *Y)
{
    COF_SCRATCH(scratch, context);
    const cof_ram *ram = &implied->ram;
    const long D = ram->D, P = ram->P, g = cof_ram_group(ram, data, rows[0]);
    double *white = cof_doubles(&scratch, D * count), *e = cof_doubles(&scratch, count * D);
    double *L = cof_copy_doubles(&scratch, implied->Sigma + g * D * D, D * D);
    double *u = cof_doubles(&scratch, P);
    COF_TRY(cof_arena_status(&scratch));
    cof_random random = cof_random_seeded(0, 0);
    for (long i = 0; i < D * count; i++) white[i] = cof_random_normal(&random);
    if (!cof_orthonormalise(D, count, white) || !cof_cholesky(D, L))
        return COF_FAIL_NUMERIC(context, "the covariance of the columns is singular");
    cof_gemm(COF_T, COF_T, count, D, D, sqrt((double)count), white, L, 0, e);
    for (long r = 0; r < 2 * count; r++) {
        cof_ram_inputs(ram, data, rows[r / 2], u);
        cof_gemv(COF_N, D, P, 1, implied->B + g * D * P, u, 0, Y + r * D);
        cof_axpy(D, r % 2 ? -1 : 1, e + r / 2 * D, Y + r * D);
    }
    return COF_OK;
}
