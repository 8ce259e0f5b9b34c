/* With T = (I - A)^-1, a group's v has the covariance C = T S T' and the mean M u = T A_u u. Each
 * free cell moves y's covariance by a b' + b a', and its mean by a m'u:
 *
 *     a path to i from a latent j     a = T_yi    b = C_yj    m = M_j
 *     a path to i from an input j     a = T_yi    b = 0       m = the unit vector j
 *     a covariance of i and j         a = T_yi    b = T_yj    m = 0       (half of it if i = j)
 *
 * So the information is a sum of products of a few dot products. */
#include "runtime/train/structural/likelihood.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/data/subset.h"

#include <math.h>

/* Multiply-adds that the information may take pattern by pattern: about a hundredth of a second. */
static const double PATTERN_BUDGET = 3e7;
static const double LATENT_FLOOR = 1e-6;

static cof_status take_group(cof_sem *sem, cof_arena *arena, long g)
{
    const cof_ram *ram = &sem->layout.ram;
    const cof_data *data = sem->all.data;
    const char *input = ram->model->slots[ram->by].name;
    cof_data *own = COF_NEW(arena, cof_data, 1);
    COF_SCRATCH(scratch, sem->context);
    long *rows = COF_NEW(&scratch, long, data->rows), count = 0;
    const char **names = cof_ram_variable_names(ram, &scratch);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < data->rows; n++)
        if (data->of[ram->by].group[n] == g) rows[count++] = n;
    COF_TRY(cof_data_subset(arena, data, count, rows, own));
    COF_TRY(cof_ml_problem_rows(&sem->groups[g], arena, ram->model, own));
    for (long d = 0; d < ram->D; d++)
        if (sem->groups[g].count[d] < 2)
            return COF_FAIL(sem->context,
                            "level '%s' of input '%s' has fewer than two values of '%s'; merge it "
                            "with another level, or leave its rows out",
                            ram->coding->of[ram->by].levels[0].names[g], input, names[ram->Q + d]);
    return COF_OK;
}

static cof_status take_groups(cof_sem *sem, cof_arena *arena)
{
    const cof_ram *ram = &sem->layout.ram;
    const cof_data *data = sem->all.data;
    sem->groups = &sem->all;
    if (ram->by == COF_NONE) return COF_OK;
    cof_status status = COF_OK;
    for (long n = 0; n < data->rows && status == COF_OK; n++)
        if (data->of[ram->by].group[n] < 0)
            status = COF_FAIL(sem->context,
                              "row '%s' has no value for the input '%s', which gives its group; "
                              "fill it in or leave the row out",
                              data->ids[n], ram->model->slots[ram->by].name);
    COF_TRY(cof_agree(sem->context, status));
    sem->groups = COF_NEW(arena, cof_ml_problem, ram->groups);
    COF_TRY(cof_arena_status(arena));
    for (long g = 0; g < ram->groups; g++) COF_TRY(take_group(sem, arena, g));
    return COF_OK;
}

cof_status cof_sem_init(cof_sem *sem, cof_arena *arena, const cof_model *model,
                        const cof_data *data)
{
    *sem = (cof_sem){.context = arena->context};
    COF_TRY(cof_sem_lay_out(arena, model, data->coding, &sem->layout));
    COF_TRY(cof_ml_problem_init(&sem->all, arena, model, data));
    COF_TRY(take_groups(sem, arena));
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, D = ram->D, P = ram->P, K = ram->K, V = n + K;
    long rows = 0;
    double costs[2] = {0};
    for (long g = 0; g < ram->groups; g++) {
        const cof_run_table *table = &sem->groups[g].table;
        const double cells = (double)(sem->layout.first[g + 1] - sem->layout.first[g]);
        const double runs = (double)table->run_count;
        rows = cof_max(rows, table->rows);
        costs[0] += 2 * (double)(table->rows * D * D) + 6 * (double)(n * n * n) + 1e4 * runs;
        costs[1] += runs * (8 * cells * cells + (double)(V * V * D));
    }
    cof_sum_ranks(sem->context, 2, costs);
    sem->cost = costs[0];
    sem->by_pattern = !sem->all.complete && costs[1] < PATTERN_BUDGET;
    const struct {
        double **array;
        long size;
    } arrays[] = {{&sem->A, n * K},           {&sem->S, n * n},
                  {&sem->T, n * n},           {&sem->C, n * n},
                  {&sem->M, n * P},           {&sem->Sigma, D * D},
                  {&sem->B, P * D},           {&sem->Lambda, D * D},
                  {&sem->G, D * D},           {&sem->H, P * D},
                  {&sem->residual, rows * D}, {&sem->g, rows * D},
                  {&sem->square, n * n},      {&sem->dS, n * n},
                  {&sem->dA, n * K},          {&sem->product, cof_max(rows, V) * cof_max(n, P)},
                  {&sem->vectors, V * D},     {&sem->dots, V * V},
                  {&sem->means, K * P},       {&sem->mean_dots, K * K}};
    for (long i = 0; i < COF_COUNT(arrays); i++)
        *arrays[i].array = cof_doubles(arena, arrays[i].size);
    cof_gaps_allocate(&sem->gaps, arena, D);
    return cof_arena_status(arena);
}

void cof_sem_imply(cof_sem *sem, const double *x, long group)
{
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, Q = ram->Q, D = ram->D, P = ram->P;
    if (x) cof_sem_unpack(&sem->layout, x, group, sem->A, sem->S);
    cof_identity(n, sem->T);
    cof_ram_propagate(ram, sem->A, n, sem->T);
    cof_ram_moments(ram, sem->A, sem->S, sem->square, sem->C, sem->M);
    cof_copy_corner(D, D, sem->C + Q * (n + 1), n, sem->Sigma, D);
    cof_transpose(D, P, sem->M + Q * P, sem->B);
}

static cof_status singular(const cof_sem *sem)
{
    return COF_FAIL_NUMERIC(sem->context, "the covariance of the columns became singular");
}

static bool invert(cof_sem *sem, const double *x, long group, double *logdet)
{
    const long D = sem->layout.ram.D;
    cof_sem_imply(sem, x, group);
    cof_copy(D * D, sem->Sigma, sem->Lambda);
    return cof_invert_spd(D, sem->Lambda, logdet);
}

/* A group's log-likelihood, or NaN. With g = Lambda_o r for the precision Lambda_o of a row's
 * observed cells, the gradients are G = sum (g g' - Lambda_o) / 2 and H = sum u g'. */
static double pass(cof_sem *sem, const cof_ml_problem *rows, double logdet, bool with_gradient)
{
    const cof_run_table *table = &rows->table;
    const long D = rows->D;
    double deviance = 0, count = 0;
    cof_ml_residuals(rows, sem->B, sem->residual);
    cof_gemm(COF_N, COF_N, table->rows, D, D, 1, sem->residual, sem->Lambda, 0, sem->g);
    cof_fill(D * D, 0, sem->G);
    for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
        if (!cof_gaps_factor(&sem->gaps, D, sem->Lambda, run->observed)) return NAN;
        const long m = sem->gaps.m;
        const double *F = sem->gaps.F;
        count += run->count;
        deviance += run->count * ((double)(D - m) * COF_LOG_2PI + logdet + sem->gaps.logdet);
        if (m == 0) continue;
        cof_gemm(COF_N, COF_T, run->rows, m, D, 1, sem->residual + run->first * D, F, 0,
                 sem->product);
        cof_gemm(COF_N, COF_N, run->rows, D, m, -1, sem->product, F, 1, sem->g + run->first * D);
        if (with_gradient) cof_gemm(COF_T, COF_N, D, D, m, run->count / 2, F, F, 1, sem->G);
    }
    if (with_gradient) {
        cof_gemm(COF_T, COF_N, D, D, table->rows, 0.5, sem->g, sem->g, 1, sem->G);
        cof_axpy(D * D, -count / 2, sem->Lambda, sem->G);
        cof_gemm(COF_T, COF_N, rows->P, D, table->rows, 1, table->U, sem->g, 0, sem->H);
    }
    return -0.5 * (deviance + cof_dot(table->rows * D, sem->residual, sem->g));
}

/* Adds dS, and dA unless it is NULL, to the gradient of a group's parameters. */
static void collect(const cof_sem *sem, long group, const double *dA, double *gradient)
{
    const cof_sem_layout *layout = &sem->layout;
    for (const cof_free_cell *cell = layout->cells + layout->first[group];
         cell < layout->cells + layout->first[group + 1]; cell++) {
        if (!cell->is_path)
            gradient[cell->parameter] +=
                (cell->to == cell->from ? 1 : 2) * sem->dS[cell->to * layout->ram.n + cell->from];
        else if (dA)
            gradient[cell->parameter] += dA[cell->to * layout->ram.K + cell->from];
    }
}

/* dS = T_y' G T_y;  dA_u = T_y' H';  dA_x = 2 T_y' G C_yx + dA_u M_x'. */
static void chain(cof_sem *sem)
{
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, Q = ram->Q, D = ram->D, P = ram->P, K = ram->K;
    const double *Ty = sem->T + Q * n;
    double *TG = sem->product;
    cof_gemm(COF_T, COF_N, n, D, D, 1, Ty, sem->G, 0, TG);
    cof_gemm(COF_N, COF_N, n, n, D, 1, TG, Ty, 0, sem->dS);
    cof_gemm_strided(COF_T, COF_T, n, P, D, 1, Ty, n, sem->H, D, 0, sem->dA + Q, K);
    cof_gemm_strided(COF_N, COF_N, n, Q, D, 2, TG, D, sem->C + Q * n, n, 0, sem->dA, K);
    cof_gemm_strided(COF_N, COF_T, n, Q, P, 1, sem->dA + Q, K, sem->M, P, 1, sem->dA, K);
}

cof_status cof_sem_evaluate(cof_sem *sem, const double *x, double *value, double *gradient)
{
    *value = 0;
    if (gradient) cof_fill(sem->layout.parameters, 0, gradient);
    for (long g = 0; g < sem->layout.ram.groups; g++) {
        double logdet = 0;
        if (!invert(sem, x, g, &logdet)) return singular(sem);
        *value += pass(sem, &sem->groups[g], logdet, gradient != NULL);
        if (!gradient) continue;
        chain(sem);
        collect(sem, g, sem->dA, gradient);
    }
    cof_sum_ranks(sem->context, 1, value);
    if (gradient) cof_sum_ranks(sem->context, sem->layout.parameters, gradient);
    return isfinite(*value) ? COF_OK : singular(sem);
}

/* Adds count tr(L dX L dX) / 2 for the pairs of a group's cells, where dots [V,V] holds the
 * products under L of every a and b. With `paths`, those count too, and so do their means. */
static void add_products(const cof_sem *sem, long group, double count, long V, const double *dots,
                         bool paths, double *information)
{
    const cof_sem_layout *layout = &sem->layout;
    const long n = layout->ram.n, K = layout->ram.K, p = layout->parameters;
    const cof_free_cell *first = layout->cells + layout->first[group];
    const cof_free_cell *end = layout->cells + layout->first[group + 1];
    for (const cof_free_cell *s = first; s < end; s++) {
        if (s->is_path && !paths) continue;
        const double *a = dots + s->to * V, *b = dots + (s->from + s->is_path * n) * V;
        const double weight = !s->is_path && s->to == s->from ? count / 2 : count;
        double *row = information + s->parameter * p;
        for (const cof_free_cell *t = first; t < end; t++) {
            if (t->is_path && !paths) continue;
            const long c = t->to, d = t->from + t->is_path * n;
            row[t->parameter] += (c == d ? weight / 2 : weight) * (a[c] * b[d] + a[d] * b[c]);
            if (s->is_path && t->is_path)
                row[t->parameter] += a[c] * sem->mean_dots[s->from * K + t->from];
        }
    }
}

/* The share of some rows, whose precision is Lambda less F'F for F [m,D]. */
static void inform(cof_sem *sem, long group, const cof_run_span *rows, long m, double *information)
{
    const cof_ram *ram = &sem->layout.ram;
    const long D = ram->D, P = ram->P, K = ram->K, V = ram->n + K;
    const double *U = sem->groups[group].table.U + rows->first * P;
    cof_syrk(COF_T, P, rows->rows, 1, U, 0, sem->mean_dots);
    cof_gemm(COF_N, COF_N, K, P, P, 1, sem->means, sem->mean_dots, 0, sem->product);
    cof_gemm(COF_N, COF_T, K, K, P, 1, sem->product, sem->means, 0, sem->mean_dots);
    cof_copy(D * D, sem->Lambda, sem->G);
    if (m > 0) cof_gemm(COF_T, COF_N, D, D, m, -1, sem->gaps.F, sem->gaps.F, 1, sem->G);
    cof_gemm(COF_N, COF_N, V, D, D, 1, sem->vectors, sem->G, 0, sem->product);
    cof_gemm(COF_N, COF_T, V, V, D, 1, sem->product, sem->vectors, 0, sem->dots);
    add_products(sem, group, rows->count, V, sem->dots, true, information);
}

cof_status cof_sem_information(cof_sem *sem, const double *x, double *information)
{
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n, Q = ram->Q, D = ram->D, P = ram->P, p = sem->layout.parameters;
    cof_fill(p * p, 0, information);
    for (long g = 0; g < ram->groups; g++) {
        const cof_run_table *table = &sem->groups[g].table;
        if (!invert(sem, x, g, NULL)) return singular(sem);
        cof_transpose(D, n, sem->T + Q * n, sem->vectors);
        cof_copy_corner(Q, D, sem->C + Q, n, sem->vectors + n * D, D);
        cof_copy(Q * P, sem->M, sem->means);
        cof_identity(P, sem->means + Q * P);
        cof_run_span whole = {.rows = table->rows};
        for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
            whole.count += run->count;
            if (!sem->by_pattern) continue;
            if (cof_gaps_factor(&sem->gaps, D, sem->Lambda, run->observed))
                inform(sem, g, run, sem->gaps.m, information);
        }
        if (!sem->by_pattern) inform(sem, g, &whole, 0, information);
    }
    cof_sum_ranks(sem->context, p * p, information);
    return COF_OK;
}

bool cof_sem_add_barrier(cof_sem *sem, const double *x, double weight, double *value,
                         double *gradient, double *information)
{
    const long n = sem->layout.ram.n, Q = sem->layout.ram.Q;
    for (long g = 0; g < sem->layout.ram.groups; g++) {
        double logdet = 0;
        cof_sem_unpack(&sem->layout, x, g, sem->A, sem->S);
        cof_fill(n * n, 0, sem->dS);
        for (long i = 0; i < n; i++) {
            const double pull = weight / 2 / (i < Q ? 1 : sem->all.variance[i - Q]);
            *value -= pull * sem->S[i * n + i];
            sem->dS[i * n + i] = -pull;
            sem->S[i * n + i] -= i < Q ? LATENT_FLOOR : sem->all.floor[i - Q];
        }
        if (!cof_invert_spd(n, sem->S, &logdet)) return false;
        *value += weight / 2 * logdet;
        cof_axpy(n * n, weight / 2, sem->S, sem->dS);
        if (gradient) collect(sem, g, NULL, gradient);
        if (information) add_products(sem, g, weight, n, sem->S, false, information);
    }
    return true;
}
