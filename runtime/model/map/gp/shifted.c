#include "runtime/model/map/gp/shifted.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_shifted_init(cof_shifted *system, cof_arena *arena, long n, long count,
                            bool always_diagonalise)
{
    const bool diagonalised = always_diagonalise || count > 1;
    *system = (cof_shifted){.matrix = cof_doubles(arena, n * n),
                            .diagonalised = diagonalised,
                            .eigenvalues = cof_doubles(arena, n),
                            .logdet = cof_doubles(arena, count),
                            .trace = cof_doubles(arena, count),
                            .scratch = cof_doubles(arena, diagonalised ? n * n : 0)};
    return cof_arena_status(arena);
}

bool cof_shifted_factor(cof_shifted *system, long n, long count, const double *noise)
{
    system->n = n;
    system->count = count;
    system->noise = noise;
    if (!system->diagonalised) {
        cof_add_diagonal(n, noise[0], system->matrix);
        if (!cof_invert_spd(n, system->matrix, system->logdet)) return false;
        system->trace[0] = cof_trace(n, system->matrix);
        return true;
    }
    if (!cof_all_finite(n * n, system->matrix)) return false;
    if (!cof_eigen(n, system->matrix, system->eigenvalues)) return false;
    for (long i = 0; i < n; i++) /* rounding alone makes one negative, but can outweigh the noise */
        system->eigenvalues[i] = fmax(system->eigenvalues[i], 0);
    for (long j = 0; j < count; j++) {
        system->logdet[j] = system->trace[j] = 0;
        for (long i = 0; i < n; i++) {
            const double shifted = system->eigenvalues[i] + noise[j];
            if (shifted <= 0) return false;
            system->logdet[j] += log(shifted);
            system->trace[j] += 1 / shifted;
        }
    }
    return true;
}

void cof_shifted_solve(const cof_shifted *system, long width, const double *C, double *R)
{
    const long n = system->n;
    if (!system->diagonalised) {
        cof_gemm(COF_N, COF_N, width, n, n, 1, C, system->matrix, 0, R);
        return;
    }
    for (long first = 0; n > 0 && first < width; first += n) { /* as many as the scratch holds */
        const long rows = cof_min(n, width - first);
        double *rotated = system->scratch;
        cof_gemm(COF_N, COF_T, rows, n, n, 1, C + first * n, system->matrix, 0, rotated);
        for (long j = 0; j < rows; j++) {
            const double noise = system->noise[system->count > 1 ? first + j : 0];
            for (long i = 0; i < n; i++) rotated[j * n + i] /= system->eigenvalues[i] + noise;
        }
        cof_gemm(COF_N, COF_N, rows, n, n, 1, rotated, system->matrix, 0, R + first * n);
    }
}

void cof_shifted_add_inverses(const cof_shifted *system, const double *weight, double *sum)
{
    const long n = system->n;
    if (!system->diagonalised) {
        cof_axpy(n * n, weight[0], system->matrix, sum);
        return;
    }
    cof_copy(n * n, system->matrix, system->scratch);
    for (long i = 0; i < n; i++) {
        double total = 0;
        for (long j = 0; j < system->count; j++)
            total += weight[j] / (system->eigenvalues[i] + system->noise[j]);
        cof_scale(n, total, system->scratch + i * n);
    }
    cof_gemm(COF_T, COF_N, n, n, n, 1, system->matrix, system->scratch, 1, sum);
}
