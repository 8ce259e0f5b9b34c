#include "runtime/train/structural/shown.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/orient.h"

#include <math.h>

static const double ROUNDING = 1e-10; /* a rotation leaves so much of a zero, or of a variance */

cof_status cof_sem_shown_new(const cof_sem *sem, cof_arena *arena, cof_sem_shown *shown)
{
    const cof_ram *ram = &sem->layout.ram;
    const long P = ram->P, layers = ram->groups * ram->n;
    shown->size = 0;
    for (int m = 0; m < COF_RAM_MATRICES; m++) shown->size += 2 * layers * cof_ram_width(ram, m);
    double *next = shown->all = cof_doubles(arena, shown->size);
    shown->input_moments = cof_doubles(arena, ram->groups * P * P);
    COF_TRY(cof_arena_status(arena));
    for (int m = 0; m < COF_RAM_MATRICES; m++)
        for (int form = 0; form < 2; form++, next += layers * cof_ram_width(ram, m))
            shown->of[m][form] = next;
    for (long g = 0; g < ram->groups; g++) {
        const cof_ml_problem *rows = &sem->groups[g];
        cof_syrk(COF_T, P, rows->table.rows, 1 / rows->N, rows->table.U, 0,
                 shown->input_moments + g * P * P);
    }
    cof_sum_ranks(sem->context, ram->groups * P * P, shown->input_moments);
    return COF_OK;
}

void cof_sem_imply_shown(cof_sem *sem, const cof_sem_shown *shown, long group)
{
    const long n = sem->layout.ram.n, K = sem->layout.ram.K;
    cof_copy(n * K, shown->of[COF_RAM_PATHS][0] + group * n * K, sem->A);
    cof_copy(n * n, shown->of[COF_RAM_COVARIANCES][0] + group * n * n, sem->S);
    cof_sem_imply(sem, NULL, group);
}

/* T and mixing [Q,Q], as cof_factors_orient gives them for the group in hand. A dimension is judged
 * by its loadings or, if it has none, by its effects on the columns. */
static cof_status find_orientation(const cof_sem_state *state, double *T, double *mixing)
{
    const cof_sem *sem = &state->sem;
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, Q = ram->Q, D = ram->D;
    COF_SCRATCH(scratch, sem->context);
    double *W = cof_doubles(&scratch, Q * D), *Phi = cof_doubles(&scratch, Q * Q);
    double *work = cof_doubles(&scratch, Q * D), *information = cof_doubles(&scratch, Q * Q);
    double *rest = cof_doubles(&scratch, D);
    bool *own_noise = COF_NEW(&scratch, bool, D);
    COF_TRY(cof_arena_status(&scratch));
    cof_copy_corner(Q, Q, sem->S, n, Phi, Q);
    for (long q = 0; q < Q; q++) {
        double *w = W + q * D;
        cof_copy_corner(D, 1, sem->A + Q * ram->K + q, ram->K, w, 1);
        if (cof_dot(D, w, w) == 0) cof_copy_corner(D, 1, sem->T + Q * n + q, n, w, 1);
    }
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, Phi, W, 0, work);
    for (long d = 0; d < D; d++) {
        own_noise[d] = cof_ram_owner(ram, Q + d)->noise != COF_NOISE_ISOTROPIC;
        rest[d] = sem->Sigma[d * D + d];
        for (long q = 0; q < Q; q++) {
            rest[d] -= W[q * D + d] * work[q * D + d];
            work[q * D + d] = W[q * D + d] / sqrt(sem->S[(Q + d) * (n + 1)]);
        }
    }
    cof_syrk(COF_N, Q, D, 1, work, 0, information);
    const cof_factors factors = {D, W, Phi, rest, information, own_noise};
    return cof_factors_orient(sem->context, ram->model, state->rotation, &factors, T, mixing);
}

/* The latents of the group in hand become mixing x. */
static void turn(cof_sem *sem, const double *T, const double *mixing)
{
    const long n = sem->layout.ram.n, Q = sem->layout.ram.Q, K = sem->layout.ram.K;
    double *work = sem->product;
    cof_gemm_strided(COF_N, COF_T, n, Q, Q, 1, sem->A, K, T, Q, 0, work, Q);
    cof_copy_corner(n, Q, work, Q, sem->A, K);
    cof_gemm(COF_N, COF_N, Q, K, Q, 1, mixing, sem->A, 0, work);
    cof_copy(Q * K, work, sem->A);
    cof_gemm_strided(COF_N, COF_N, Q, Q, Q, 1, mixing, Q, sem->S, n, 0, work, Q);
    cof_gemm_strided(COF_N, COF_T, Q, Q, Q, 1, work, Q, mixing, Q, 0, sem->S, n);
    for (long i = 0; i < Q; i++)
        for (long j = 0; j <= i; j++) {
            double *cell = &sem->S[i * n + j];
            if (fabs(*cell - (i == j)) < ROUNDING) *cell = i == j;
            sem->S[j * n + i] = *cell;
        }
}

/* sd [n + P] of v, and of u, in the group in hand. The intercept keeps its unit, as does an input
 * that is constant there, such as the group's own indicator. */
static void find_deviations(const cof_sem *sem, const double *moments, double *sd)
{
    const long n = sem->layout.ram.n, P = sem->layout.ram.P;
    for (long i = 0; i < n; i++) {
        const double *m = sem->M + i * P;
        double variance = sem->C[i * n + i] - cof_square(cof_dot(P, moments, m));
        for (long j = 0; j < P; j++) variance += m[j] * cof_dot(P, moments + j * P, m);
        sd[i] = sqrt(variance);
    }
    for (long j = 0; j < P; j++) {
        const double variance = moments[j * P + j] - cof_square(moments[j]);
        sd[n + j] = variance > ROUNDING
                        ? sqrt(variance)
                        : 1 / cof_ram_parent_unit(&sem->layout.ram, sem->layout.ram.Q + j);
    }
}

/* A covariance is standardised to a correlation, and a variance to a share of the whole. */
static void show_group(cof_sem *sem, const cof_sem_shown *shown, long g, double *sd)
{
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, Q = ram->Q, K = ram->K, at = g * n * K;
    double *total = shown->of[COF_RAM_TOTALS][0] + at;
    cof_copy(n * K, sem->A, shown->of[COF_RAM_PATHS][0] + at);
    cof_copy(n * n, sem->S, shown->of[COF_RAM_COVARIANCES][0] + g * n * n);
    cof_copy(n * K, sem->A, total);
    cof_ram_propagate(ram, sem->A, K, total);
    cof_gemm_strided(COF_N, COF_N, n, K, Q, 1, sem->A, K, total, K, 0,
                     shown->of[COF_RAM_INDIRECTS][0] + at, K);
    cof_sem_imply(sem, NULL, g);
    find_deviations(sem, shown->input_moments + g * ram->P * ram->P, sd);
    for (int m = 0; m < COF_RAM_MATRICES; m++)
        for (long i = 0; m != COF_RAM_COVARIANCES && i < n * K; i++)
            shown->of[m][1][at + i] =
                shown->of[m][0][at + i] * sd[i % K < Q ? i % K : n + i % K - Q] / sd[i / K];
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            shown->of[COF_RAM_COVARIANCES][1][(g * n + i) * n + j] =
                sem->S[i * n + j] /
                (i == j ? cof_square(sd[i]) : sqrt(sem->S[i * n + i] * sem->S[j * n + j]));
}

cof_status cof_sem_show(cof_sem_state *state, const double *x, const cof_sem_shown *shown)
{
    cof_sem *sem = &state->sem;
    const cof_ram *ram = &sem->layout.ram;
    const long Q = ram->Q;
    COF_SCRATCH(scratch, sem->context);
    double *T = cof_doubles(&scratch, 2 * Q * Q), *own = cof_doubles(&scratch, 2 * Q * Q);
    double *sd = cof_doubles(&scratch, ram->n + ram->P);
    COF_TRY(cof_arena_status(&scratch));
    for (long g = 0; g < ram->groups; g++) {
        cof_sem_imply(sem, x, g);
        if (Q > 0) COF_TRY(find_orientation(state, own, own + Q * Q));
        for (long q = 0; q < 2 * Q; q++)
            if (g == 0 || cof_sem_is_unlinked(ram->model, q % Q))
                cof_copy(Q, own + q * Q, T + q * Q);
        turn(sem, T, T + Q * Q);
        show_group(sem, shown, g, sd);
    }
    return COF_OK;
}
