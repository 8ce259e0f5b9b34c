/* E log N(y | f(x), noise) for a fitted GP map. It is linear in a row's Psi statistics, so one
 * backward pass, with its coefficients as the adjoints, gives the value and the gradient. The
 * coefficient of Psi2, the form, depends on which cells the row has. */
#include "runtime/base/linalg.h"
#include "runtime/data/gaps.h"
#include "runtime/model/map/gp/map.h"

enum { ROWS = COF_PSI_ROWS, PATTERNS = 4, CHUNK = 256 };

/* form += sign / 2 B' diag(c) B, with c [M] >= 0, for one group's basis B. */
static void add_explained(const cof_gp_fitted *map, long g, const double *c, double sign,
                          double *scaled, double *form)
{
    const long M = map->M;
    for (long first = 0; first < M; first += CHUNK) {
        const long rows = cof_min(CHUNK, M - first);
        cof_copy(rows * M, map->basis + (g * M + first) * M, scaled);
        for (long i = 0; i < rows; i++) cof_scale(M, sqrt(c[first + i]), scaled + i * M);
        cof_syrk(COF_T, M, rows, sign / 2, scaled, 1, form);
    }
}

cof_status cof_gp_add_form(const cof_gp_fitted *map, cof_context *context, long count,
                           const long *listed, double sign, double *form)
{
    const long M = map->M;
    const double *noise = map->base.likelihood.dispersion;
    COF_SCRATCH(scratch, context);
    double *scaled = cof_doubles(&scratch, cof_min(CHUNK, cof_max(M, count)) * M);
    double *c = cof_doubles(&scratch, map->groups * M);
    COF_TRY(cof_arena_status(&scratch));
    for (long first = 0; first < count; first += CHUNK) {
        const long rows = cof_min(CHUNK, count - first);
        for (long j = 0; j < rows; j++) {
            const long d = listed[first + j], at = map->group[d] * M;
            const double s = noise[d], root = 1 / sqrt(s);
#pragma omp simd
            for (long i = 0; i < M; i++) {
                scaled[j * M + i] = root * map->weights[d * M + i];
                c[at + i] += 1 / (s * (map->eigenvalues[at + i] + s));
            }
        }
        cof_syrk(COF_T, M, rows, -sign / 2, scaled, 1, form);
    }
    for (long g = 0; g < map->groups; g++)
        if (c[g * M] > 0) add_explained(map, g, c + g * M, sign, scaled, form);
    return COF_OK;
}

typedef struct {
    const cof_gp_fitted *map;
    cof_arena *arena;
    cof_psi psi;
    double *scaled;   /* [ROWS,D] y / noise, with zeros for gaps */
    double *constant; /* [D] -log(2 pi noise) / 2 */
    double *forms;    /* [most,M,M], once a row has gaps */
    long *listed;     /* [D] scratch */
    long patterns, most;
    const double *example[PATTERNS]; /* a row of each */
} expectation;

/* Sums over the observed columns, or takes the missing ones from the complete form. */
static cof_status fill_form(expectation *work, const double *y, double *form)
{
    const cof_gp_fitted *map = work->map;
    const long D = map->base.node.D, M = map->M;
    const bool subtract = map->complete_form && 2 * cof_list_cells(D, y, true, work->listed) < D;
    const long count = cof_list_cells(D, y, subtract, work->listed);
    if (subtract)
        cof_copy(M * M, map->complete_form, form);
    else
        cof_fill(M * M, 0, form);
    return cof_gp_add_form(map, work->arena->context, count, work->listed, subtract ? -1 : 1, form);
}

/* Shortens the block until it has few enough patterns, and marks each row's. */
static cof_status find_patterns(expectation *work, cof_rows *block, const double **forms)
{
    const long D = work->map->base.node.D, M = work->map->M;
    cof_fill(work->most * ROWS, 0, work->psi.member);
    work->patterns = 0;
    for (long n = 0; n < block->count; n++) {
        const double *y = block->y + n * D;
        long p = 0;
        while (p < work->patterns && !cof_same_gaps(D, y, work->example[p])) p++;
        if (p == work->most) {
            block->count = n;
            break;
        }
        if (p == work->patterns) work->example[work->patterns++] = y;
        work->psi.member[p * ROWS + n] = 1;
    }
    *forms = work->map->complete_form;
    if (*forms && work->patterns == 1 && cof_all_finite(D, block->y)) return COF_OK;
    if (!work->forms) work->forms = cof_doubles(work->arena, work->most * M * M);
    COF_TRY(cof_arena_status(work->arena));
    for (long p = 0; p < work->patterns; p++)
        COF_TRY(fill_form(work, work->example[p], work->forms + p * M * M));
    *forms = work->forms;
    return COF_OK;
}

/* Writes the part of each value that x does not touch, and the coefficients of psi0 and Psi1. */
static void set_coefficients(expectation *work, const cof_rows *block, double *value)
{
    const cof_gp_fitted *map = work->map;
    const double *noise = map->base.likelihood.dispersion;
    const long D = map->base.node.D, M = map->M;
    cof_psi *psi = &work->psi;
    for (long n = 0; n < block->count; n++) {
        double sum = 0, precision = 0, *scaled = work->scaled + n * D;
        for (long d = 0; d < D; d++) {
            const double y = block->y[n * D + d], beta = 1 / noise[d];
            scaled[d] = isnan(y) ? 0 : beta * y;
            if (isnan(y)) continue;
            sum += work->constant[d] - scaled[d] * y / 2;
            precision += beta;
        }
        value[n] = sum;
        psi->d_psi0[n] = -precision / 2;
    }
    cof_gemm_strided(COF_T, COF_T, M, block->count, D, 1, map->weights, M, work->scaled, D, 0,
                     psi->dPsi1, psi->stride);
}

cof_status cof_gp_expect(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value)
{
    if (!map->likelihood.family->is_gaussian) return cof_gp_cubature(map, context, rows, value);
    const long K = map->node.K, D = map->node.D;
    const double *noise = map->likelihood.dispersion;
    COF_SCRATCH(scratch, context);
    expectation work = {
        .map = (const cof_gp_fitted *)map,
        .arena = &scratch,
        .most = cof_all_finite(rows->count * D, rows->y) ? 1 : cof_min(PATTERNS, rows->count),
        .scaled = cof_doubles(&scratch, cof_min(rows->count, ROWS) * D),
        .constant = cof_doubles(&scratch, D),
        .listed = COF_NEW(&scratch, long, D)};
    COF_TRY(cof_gp_psi_init(work.map, &scratch, rows, work.most, &work.psi));
    for (long d = 0; d < D; d++)
        work.constant[d] = d > 0 && noise[d] == noise[d - 1] ? work.constant[d - 1]
                                                             : -(COF_LOG_2PI + log(noise[d])) / 2;
    if (rows->d_mean) cof_fill(rows->count * K, 0, rows->d_mean);
    if (rows->d_mean && rows->d_variance) cof_fill(rows->count * K, 0, rows->d_variance);

    for (long first = 0; first < rows->count; first += work.psi.count) {
        cof_rows block = cof_rows_slice(rows, K, D, first, ROWS);
        const double *forms = NULL;
        COF_TRY(find_patterns(&work, &block, &forms));
        cof_psi_load(&work.psi, block.count, block.mean, block.variance);
        set_coefficients(&work, &block, value + first);
        const cof_psi_gradients out = {.value = value + first,
                                       .d_mean = block.d_mean,
                                       .d_variance = block.d_mean ? block.d_variance : NULL};
        cof_psi_backprop(&work.psi, work.patterns, forms, &out);
    }
    return COF_OK;
}
