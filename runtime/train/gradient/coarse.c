/* Let a dimension have the curvature h at a typical row, of which a term gives the share a. Along a
 * field that the term absorbs by b, the curvature is then h (1 - a b). The diagonal steps already
 * give 1 / h of its inverse, and the rest is added here. */
#include "runtime/train/gradient/coarse.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/kernels/products.h"

#include <math.h>
#include <omp.h>

enum { PIECE = 240 };      /* rows at a time */
enum { MOST_FIELDS = 48 }; /* which add about a tenth to a tied pass */

/* Of a term's curvature, along any field. On the poses and oil, 0.003 to 0.1 differ little. */
static const double LEAST_LEFT = 0.02;

/* Where an argument's means stand in a packed vector. */
typedef struct {
    const cof_parameter *means; /* NULL if an encoder gives them, or the argument is an input */
    long column, width, offset;
} argument;

typedef struct cof_coarse_term {
    const cof_runner *runner;
    cof_warps warps;
    long M, points;      /* how many inducing points, and where they stand in a packed vector */
    argument *arguments; /* [K] */
    double *weights;     /* [fields,K] */
    cof_reducer reducer; /* of amounts [K,fields] */
    void (*multiply)(const cof_product *product);
} coarse_term;

/* Returns whether any argument can move. */
static bool locate(coarse_term *self, const cof_packing *packing, long N)
{
    const cof_node_spec *spec = self->runner->node.spec;
    bool moves = false;
    for (const cof_span *span = packing->whole; span < packing->whole + packing->count; span++) {
        if (span->parameter == self->runner->term->points) self->points = span->offset;
        const cof_parameter_spec *own = &span->parameter->spec;
        for (long k = 0; own->is_mean && k < spec->dimension_count; k++) {
            const long column = spec->dimensions[k] - own->dimension, width = own->count / N;
            if (column < 0 || column >= width) continue;
            self->arguments[k] = (argument){span->parameter, column, width, span->offset};
            moves = true;
        }
    }
    return moves;
}

cof_status cof_coarse_init(cof_coarse *coarse, cof_arena *arena, const cof_pass *pass,
                           const cof_packing *packing)
{
    const long N = pass->data->rows;
    long widest = 0;
    *coarse = (cof_coarse){.pass = pass, .terms = COF_NEW(arena, coarse_term, pass->runner_count)};
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++) {
        if (!s->kind || !s->kind->warps || s->node.spec->dimension_count == 0) continue;
        const long K = s->node.K, M = s->term->points->spec.count / K;
        const long R = cof_min(cof_whole_vectors(M), MOST_FIELDS);
        coarse_term term = {.runner = s, .M = M, .arguments = COF_NEW(arena, argument, K)};
        COF_TRY(cof_arena_status(arena));
        if (!locate(&term, packing, N) || R == 0) continue;
        term.warps = (cof_warps){R, cof_doubles(arena, N * R), cof_doubles(arena, M * R),
                                 cof_doubles(arena, R)};
        const cof_psi_loops *loops = s->node.spec->kernel->psi; /* built for this processor */
        term.multiply = loops ? loops->multiply : cof_multiply;
        term.weights = cof_doubles(arena, R * K);
        COF_TRY(cof_reducer_init(&term.reducer, arena, K * R));
        coarse->terms[coarse->count++] = term;
        widest = cof_max(widest, K);
    }
    coarse->room = (PIECE + MOST_FIELDS) * cof_whole_vectors(widest);
    coarse->scratch = cof_doubles(arena, cof_thread_count() * coarse->room);
    coarse->amounts = cof_doubles(arena, 2L * MOST_FIELDS * cof_whole_vectors(widest));
    return cof_arena_status(arena);
}

/* The mean over the rows that the fields move, as the diagonal steps have it. */
static double typical_curvature(const cof_pass *pass, const coarse_term *term, const argument *own)
{
    double sums[2] = {0};
    for (long n = 0; n < pass->data->rows; n++) {
        if (term->warps.at_rows[n * term->warps.count] == 0) continue;
        sums[0] += 1 / cof_square(own->means->step[n * own->width + own->column]);
        sums[1]++;
    }
    cof_sum_ranks(pass->context, 2, sums);
    return sums[1] > 0 ? fmax(sums[0] / sums[1], 1) : 1;
}

cof_status cof_coarse_refresh(const cof_coarse *coarse)
{
    const cof_pass *pass = coarse->pass;
    for (const coarse_term *term = coarse->terms; term < coarse->terms + coarse->count; term++) {
        if (cof_pass_defers(pass, term->runner)) {
            cof_fill(term->warps.count * term->runner->node.K, 0, term->weights);
            continue;
        }
        const cof_runner *runner = term->runner;
        const long K = runner->node.K;
        COF_SCRATCH(scratch, pass->context);
        cof_rows all;
        COF_TRY(cof_runner_rows(runner, &scratch, &pass->moments, &all));
        COF_TRY(runner->kind->warps(runner->term, &all, &term->warps));
        for (long k = 0; k < K; k++) {
            if (!term->arguments[k].means) continue;
            const double h = typical_curvature(pass, term, &term->arguments[k]);
            const double total = pass->curvature[runner->node.spec->dimensions[k]];
            const double share = total > 0 ? runner->curvature[k] / total : 0;
            const double a = share * (1 - 1 / h) * (1 - LEAST_LEFT);
            for (long j = 0; j < term->warps.count; j++)
                term->weights[j * K + k] = (1 / (1 - a * term->warps.absorbed[j]) - 1) / h;
        }
        cof_share_first_rank(pass->context, term->warps.count * K, term->weights);
    }
    return COF_OK;
}

typedef struct {
    const cof_coarse *coarse;
    const coarse_term *term;
    const double *from;
    double *out;
} transfer;

/* Adds to amounts [K,R] how far the packed vector `from` moves these rows along each field. */
static void project(void *closure, int thread, long first, long count, double *amounts)
{
    const transfer *job = closure;
    const coarse_term *term = job->term;
    const long K = term->runner->node.K, R = term->warps.count;
    double *own = job->coarse->scratch + thread * job->coarse->room, *rows = own + K * R;
    for (long k = 0; k < K; k++) {
        const argument at = term->arguments[k];
        const double *from = job->from + at.offset + first * at.width + at.column;
        for (long n = 0; n < count; n++) rows[k * count + n] = at.means ? from[n * at.width] : 0;
    }
    const double *fields = term->warps.at_rows + first * R;
    term->multiply(&(cof_product){K, R, count, rows, count, 1, fields, own, R, false});
    cof_axpy(K * R, 1, own, amounts);
}

/* out += the move of the rows by the amounts `from` [R,L], where L is K in whole vectors. */
static void move(const transfer *job)
{
    const coarse_term *term = job->term;
    const long N = job->coarse->pass->data->rows, K = term->runner->node.K, R = term->warps.count;
    const long L = cof_whole_vectors(K);
#pragma omp parallel for schedule(static) if (N > 2L * PIECE)
    for (long first = 0; first < N; first += PIECE) {
        const long count = cof_min(PIECE, N - first);
        double *rows = job->coarse->scratch + omp_get_thread_num() * job->coarse->room;
        const double *fields = term->warps.at_rows + first * R;
        term->multiply(&(cof_product){count, K, R, fields, R, 1, job->from, rows, L, false});
        for (long k = 0; k < K; k++) {
            const argument at = term->arguments[k];
            double *out = job->out + at.offset + first * at.width + at.column;
            for (long n = 0; at.means && n < count; n++) out[n * at.width] += rows[n * L + k];
        }
    }
}

double cof_coarse_apply(const cof_coarse *coarse, const double *v, double *out)
{
    double square = 0;
    for (const coarse_term *term = coarse->terms; term < coarse->terms + coarse->count; term++) {
        const long K = term->runner->node.K, R = term->warps.count, L = cof_whole_vectors(K);
        double *weighted = coarse->amounts + L * R;
        cof_reduce(&term->reducer, coarse->pass->data->rows, PIECE, project,
                   &(transfer){coarse, term, v, NULL}, coarse->amounts);
        cof_gemm(COF_T, COF_N, K, R, term->M, 1, v + term->points, term->warps.at_points, 1,
                 coarse->amounts);
        cof_fill(R * L, 0, weighted);
        for (long j = 0; j < R; j++) {
            for (long k = 0; k < K; k++) {
                weighted[j * L + k] = term->weights[j * K + k] * coarse->amounts[k * R + j];
                square += weighted[j * L + k] * coarse->amounts[k * R + j];
            }
        }
        if (!out) continue;
        cof_gemm_strided(COF_N, COF_N, term->M, K, R, 1, term->warps.at_points, R, weighted, L, 1,
                         out + term->points, K);
        move(&(transfer){coarse, term, weighted, out});
    }
    return square;
}

void cof_coarse_keep(const cof_coarse *coarse, const cof_checkpoint *checkpoint)
{
    for (long i = 0; i < coarse->count; i++) {
        const coarse_term *term = &coarse->terms[i];
        const cof_checkpoint own = cof_checkpoint_within(checkpoint, "warps", i);
        const long R = term->warps.count;
        cof_keep_rows(&own, "at_rows", coarse->pass->data->rows, R, term->warps.at_rows);
        cof_keep(&own, "at_points", term->M * R, term->warps.at_points);
        cof_keep(&own, "weights", R * term->runner->node.K, term->weights);
    }
}
