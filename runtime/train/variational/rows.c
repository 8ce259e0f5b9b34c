/* The posterior of each row, a block at a time, and the statistics that the rows add up to. */
#include "runtime/train/variational/rows.h"

/* A streamed row's moves end with one that gains this many nats. They are Newton's, so the next
 * would gain about a hundredth of that, which the row makes up when it comes again. */
static const double RESTING_GAIN = 1;
enum { MOST_ROUNDS = 20 };
static const double FRESH_VARIANCE = 0.05;

static void send(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v,
                 const cof_vb_cells *cells)
{
    const long count = block->count, packed = cof_packed(v->size);
    const cof_arguments *x = &block->x;
    if (v->latents == 0) return;
    cof_vb_block_aim(q, block, v);
    cof_gemm(COF_N, COF_T, v->latents, count, v->D, 1, v->gain, cells->shift, 0, x->shift);
    if (cof_vb_list_few_gaps(block, v, cells))
        cof_vb_inform_past_gaps(block, v);
    else if (v->by_cell)
        cof_gemm(COF_N, COF_T, packed, count, v->D, 1, v->information, cells->precision, 0,
                 x->precision);
    else
        cof_gemm(COF_N, COF_N, packed, count, 1, 1, v->information, block->present, 0,
                 x->precision);
    if (v->full_noise && v->ragged) cof_vb_discount_gaps(block, v, cells->shift);
    v->loops->send(x, &block->rows);
}

/* The natural parameters from the prior and from the normal nodes. */
static void gather_conjugate(const cof_variational *q, cof_vb_block *block)
{
    const long Q = q->Q, count = block->count;
    for (long i = 0; i < Q; i++)
        for (long j = 0; j <= i; j++)
            cof_fill(count, q->omega[i * Q + j],
                     block->rows.precision + cof_packed_at(i, j) * count);
    cof_vb_set_group_priors(q, block);
    cof_fill(Q * count, 0, block->rows.shift);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (!v->normal) continue;
        const cof_vb_cells cells = cof_vb_normal_cells(block, v);
        cof_vb_weigh_cells(q, block, v, &cells);
        send(q, block, v, &cells);
    }
}

/* Evaluates the cells that are not normal, and sets each row's share of the bound, up to what its
 * posterior does not change. `when` is 0 before its update and 1 after. */
static void value_rows(const cof_variational *q, cof_vb_block *block, int when)
{
    const long Q = q->Q, count = block->count;
    const cof_gaussians *rows = &block->rows;
    const double *shift = block->conjugate + cof_packed(Q) * count;
    double *value = block->value[when];
    for (long n = 0; n < count; n++) value[n] = 0.5 * rows->log_det[n];
    for (long i = 0; i < Q; i++) {
        const double *mean = rows->mean + i * count;
        for (long n = 0; n < count; n++) value[n] += shift[i * count + n] * mean[n];
        for (long j = 0; j <= i; j++) {
            const long at = cof_packed_at(i, j) * count;
            const double share = i == j ? 0.5 : 1;
#pragma omp simd
            for (long n = 0; n < count; n++)
                value[n] -= share * block->conjugate[at + n] *
                            (rows->covariance[at + n] + mean[n] * rows->mean[j * count + n]);
        }
    }
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (v->normal) continue;
        const cof_vb_cells *cells = &block->cells[v - q->terms][when];
        cof_vb_other_cells(q, block, v, cells);
        for (long n = 0; n < count; n++) value[n] += cof_sum(v->D, cells->value + n * v->D);
    }
}

static void put_back(const cof_variational *q, cof_vb_block *block, long n)
{
    for (long i = 0; i < q->row_size; i++)
        block->posterior[i * block->count + n] = block->old[i * block->count + n];
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (v->normal) continue;
        const cof_vb_cells *cells = block->cells[v - q->terms];
        const long D = v->D;
        cof_copy(D, cells[0].precision + n * D, cells[1].precision + n * D);
        cof_copy(D, cells[0].shift + n * D, cells[1].shift + n * D);
        cof_copy(D, cells[0].value + n * D, cells[1].value + n * D);
        const long size = v->dispersions;
        if (size > 0) cof_copy(size, cells[0].score + n * size, cells[1].score + n * size);
    }
}

/* Moves each row towards the optimum of its cells' quadratic, which is uphill. */
static void propose_rows(const cof_variational *q, cof_vb_block *block)
{
    const long count = block->count, moments = cof_packed(q->Q) + q->Q;
    const double *step = block->rows.log_det + count;
    cof_copy(moments * count, block->conjugate, block->rows.precision);
    cof_copy(q->row_size * count, block->posterior, block->old);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (!v->normal) send(q, block, v, &block->cells[v - q->terms][0]);
    }
    q->program->solve_rows(&block->rows);
    if (cof_sum(count, step) == (double)count) return;
    for (long i = 0; i < moments * count; i += count)
        for (long n = 0; n < count; n++)
            block->posterior[i + n] +=
                (1 - step[n]) * (block->old[i + n] - block->posterior[i + n]);
    cof_vb_log_dets(&block->rows, q->program->solve_rows, block->value[1]);
}

/* Up to `rounds` moves. A row that went too far is put back, and one that gained little rests, so
 * that it does not depend on the others in its block. */
static void step_rows(const cof_variational *q, cof_vb_block *block, long rounds)
{
    const long count = block->count;
    double *step = block->rows.log_det + count, *before = block->value[0];
    const double *after = block->value[1];
    bool rests[COF_VB_BLOCK] = {0};
    cof_copy((cof_packed(q->Q) + q->Q) * count, block->rows.precision, block->conjugate);
    cof_vb_block_load(q, block);
    value_rows(q, block, 0);
    for (long round = 1;; round++) {
        propose_rows(q, block);
        value_rows(q, block, 1);
        bool all_rest = true;
        for (long n = 0; n < count; n++) {
            const bool kept = !rests[n] && cof_vb_no_worse(after[n], before[n]);
            if (!kept) put_back(q, block, n);
            if (!rests[n]) step[n] = cof_vb_next_step(step[n], kept);
            all_rest &= rests[n] |= fabs(after[n] - before[n]) < RESTING_GAIN * step[n];
            if (kept) before[n] = after[n];
        }
        if (round == rounds || all_rest) break;
        for (long s = 0; s < q->term_count; s++) {
            const cof_vb_cells spare = block->cells[s][0];
            block->cells[s][0] = block->cells[s][1];
            block->cells[s][1] = spare;
        }
    }
    cof_vb_block_store(q, block);
}

static void add_node(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v,
                     double *sums)
{
    const long count = block->count, D = v->D, packed = cof_packed(v->size);
    const cof_vb_cells cells =
        v->normal ? cof_vb_normal_cells(block, v) : block->cells[v - q->terms][1];
    double *gram = sums + v->sums_at, *cross = gram + packed * cof_vb_grams(v);
    double *rest = cross + v->size * D;
    cof_vb_block_take(q, block, v);
    if (v->groups > 0) {
        cof_vb_add_by_group(q, block, v, &cells, sums);
        return;
    }
    if (v->full_noise && v->ragged) cof_vb_fill_gaps(block, v, cells.shift, cross, rest);
    if (cof_vb_list_few_gaps(block, v, &cells))
        cof_vb_add_grams_past_gaps(block, v, gram);
    else if (v->by_cell)
        cof_gemm(COF_N, COF_N, packed, D, count, 1, block->x.second, cells.precision, 1, gram);
    else
        cof_gemv(COF_N, packed, count, 1, block->x.second, block->present, 1, gram);
    cof_gemm(COF_N, COF_N, v->size, D, count, 1, block->x.mean, cells.shift, 1, cross);
    for (long n = 0; n < count && !v->normal; n++) cof_axpy(D, 1, cells.value + n * D, rest);
    if (v->dispersions > 0) cof_vb_add_scores(v, count, cells.score, rest + D);
}

/* Of the moments, only the lower triangle is right. */
static void add_statistics(const cof_variational *q, cof_vb_block *block, double *sums)
{
    const long Q = q->Q, E = q->E, count = block->count;
    double *all = block->work;
    cof_copy(Q * count, block->rows.mean, all);
    cof_copy((E - Q) * count, block->given, all + Q * count);
    cof_gemm(COF_N, COF_T, E, E, count, 1, all, all, 1, sums);
    for (long i = 0; i < Q; i++)
        for (long j = 0; j <= i; j++)
            sums[i * E + j] += cof_sum(count, block->rows.covariance + cof_packed_at(i, j) * count);
    sums[E * E] += cof_sum(count, block->rows.log_det);
    cof_vb_add_group_moments(q, block, sums);
    for (cof_vb_term *v = q->terms; v < q->end; v++) add_node(q, block, v, sums);
}

void cof_vb_read_sums(cof_variational *q)
{
    cof_copy(q->E * q->E, q->sums, q->moments);
    cof_mirror_lower(q->E, q->moments);
    q->log_det = q->sums[q->E * q->E];
    cof_copy(q->groups * q->E * q->E, q->sums + q->groups_at, q->group_moments);
}

static void pass(cof_variational *q, cof_row_job *job, void *closure)
{
    for (cof_vb_term *v = q->terms; v < q->end; v++) cof_vb_prepare(v);
    cof_vb_reduce(q, q->sums_size, COF_VB_BLOCK, job, closure, q->sums);
    cof_vb_read_sums(q);
}

/* Starts row n at these marginals [2,Q], or afresh if they are NULL or zeros. */
static void place_row(const cof_variational *q, long n, const double *marginals)
{
    const long Q = q->Q;
    double *row = q->kept_rows + n * q->row_size;
    cof_fill(q->row_size, 0, row);
    for (long k = 0; k < Q; k++) {
        const bool known = marginals && marginals[Q + k] > 0;
        const double variance = known ? marginals[Q + k] : FRESH_VARIANCE;
        row[k] = known ? marginals[k] : 0;
        row[Q + cof_packed_at(k, k)] = variance;
        row[q->row_size - 2] += log(variance);
    }
    row[q->row_size - 1] = 1;
}

void cof_vb_forget_rows(cof_variational *q)
{
    for (long n = 0; n < q->data->rows; n++) place_row(q, n, NULL);
}

void cof_vb_remember_rows(const cof_variational *q, const long *index, double *marginals)
{
    const long Q = q->Q;
    for (long n = 0; q->kept_rows && n < q->data->rows; n++) {
        const double *row = q->kept_rows + n * q->row_size;
        double *own = marginals + 2 * Q * index[n];
        for (long k = 0; k < Q; k++) own[k] = row[k], own[Q + k] = row[Q + cof_packed_at(k, k)];
    }
}

typedef struct {
    const cof_variational *q;
    long rounds;
} inferring;

static void infer_block(void *closure, int thread, long first, long count, double *sums)
{
    const inferring *job = closure;
    const cof_variational *q = job->q;
    cof_vb_block *block = cof_vb_block_at(q, thread, first, count);
    gather_conjugate(q, block);
    if (q->kept_rows)
        step_rows(q, block, job->rounds);
    else
        q->program->solve_rows(&block->rows);
    add_statistics(q, block, sums);
}

void cof_vb_infer_rows(cof_variational *q) { pass(q, infer_block, &(inferring){q, 1}); }

void cof_vb_settle_rows(cof_variational *q, const long *index, const double *marginals)
{
    for (long n = 0; q->kept_rows && n < q->data->rows; n++)
        place_row(q, n, marginals + 2 * q->Q * index[n]);
    pass(q, infer_block, &(inferring){q, MOST_ROUNDS});
}

typedef struct {
    const cof_variational *q;
    const double *map;
    double variance;
} row_start;

static void start_block(void *closure, int thread, long first, long count, double *sums)
{
    const row_start *seed = closure;
    const cof_variational *q = seed->q;
    cof_vb_block *block = cof_vb_block_at(q, thread, first, count);
    const cof_gaussians *rows = &block->rows;
    cof_vb_project(q, thread, first, count, q->Q, seed->map, block->work);
    cof_transpose(count, q->Q, block->work, rows->mean);
    cof_fill(cof_packed(q->Q) * count, 0, rows->covariance);
    for (long k = 0; k < q->Q; k++)
        cof_fill(count, seed->variance, rows->covariance + cof_packed_at(k, k) * count);
    cof_fill(count, (double)q->Q * log(seed->variance), rows->log_det);
    cof_fill(count, 1, rows->log_det + count); /* the steps */
    if (q->kept_rows) cof_vb_block_store(q, block);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (!v->normal) cof_vb_other_cells(q, block, v, &block->cells[v - q->terms][1]);
    }
    add_statistics(q, block, sums);
}

void cof_vb_start_rows(cof_variational *q, const double *map, double variance)
{
    pass(q, start_block, &(row_start){q, map, variance});
}

typedef struct {
    const cof_variational *q;
    const cof_vb_marginals *to;
    long first;
} writing;

static void write_block(void *closure, int thread, long first, long count, double *sums)
{
    (void)sums;
    const writing *job = closure;
    const cof_variational *q = job->q;
    const cof_vb_marginals *to = job->to;
    cof_vb_block *block = cof_vb_block_at(q, thread, first, count);
    if (q->kept_rows) {
        cof_vb_block_load(q, block);
    } else {
        gather_conjugate(q, block);
        q->program->solve_rows(&block->rows);
    }
    first += job->first;
    if (to->covariance)
        cof_transpose(cof_packed(q->Q), count, block->rows.covariance,
                      to->covariance + first * cof_packed(q->Q));
    cof_transpose(q->Q, count, block->rows.mean, to->mean + first * q->Q);
    for (long n = 0; n < count; n++)
        for (long k = 0; k < q->Q; k++)
            to->variance[(first + n) * q->Q + k] =
                block->rows.covariance[cof_packed_at(k, k) * count + n];
}

void cof_vb_row_marginals(cof_variational *q, const cof_vb_marginals *to, long first)
{
    for (cof_vb_term *v = q->terms; v < q->end; v++) cof_vb_prepare(v);
    cof_vb_reduce(q, 0, COF_VB_BLOCK, write_block, &(writing){q, to, first}, q->sums);
}
