/* The span that condenses the rows (see state.h). It grows as in a block Krylov method, and sees
 * the data only through products with J'J. */
#include "runtime/base/elementary.h"
#include "runtime/train/variational/rows.h"

/* Forming J'J costs width / (4 Q) passes, and is done if that is fewer than GRAM_PASSES. */
enum { GRAM_PASSES = 8, GRAM_BLOCK = 4 * COF_VB_BLOCK };

/* A direction is dropped if the data's square along it is below this share of its columns'. The
 * basis is then orthonormal to 1e-16 / NEGLIGIBLE. A residual is a difference of squares and has
 * that error too, which must stay well below the floor of the noise. */
static const double NEGLIGIBLE = 1e-8;

static bool needs_filling(const cof_vb_term *v)
{
    return !v->complete || v->node.spec->family->support == COF_RATES;
}

/* Each thread has room for a block of every node that needs filling, and of the inputs. */
static long filled_width(const cof_variational *q)
{
    long width = q->E - q->Q;
    for (cof_vb_term *v = q->terms; v < q->end; v++) width += needs_filling(v) ? v->D : 0;
    return width;
}

COF_EVERY_WIDTH static void close_gaps(long D, const double *y, const double *centre,
                                       double *restrict to)
{
#pragma omp simd
    for (long d = 0; d < D; d++) to[d] = cof_choose(isnan(y[d]) != 0, centre[d], y[d]);
}

static void fill(const cof_variational *q, const cof_vb_term *v, long first, long count, double *to,
                 long width)
{
    const bool counts = v->node.spec->family->support == COF_RATES;
    const double *offsets = cof_node_offsets(&v->node, q->data);
    for (long n = first; n < first + count; n++, to += width) {
        const double *y = v->y + n * v->D, factor = offsets ? exp(-offsets[n]) : 1;
        close_gaps(v->D, y, v->centre, to);
        for (long d = 0; counts && d < v->D; d++)
            if (y[d] > 0) to[d] = log1p(factor * y[d]);
    }
}

/* With `sums`, also adds scores' J to sums [n,width]. */
static void multiply_rows(const cof_variational *q, int thread, long first, long count, long n,
                          const double *map, double *scores, double *sums)
{
    const long width = q->width, known = q->E - q->Q, last = width - known;
    double *given = q->krylov.filled + thread * COF_VB_BLOCK * filled_width(q);
    cof_vb_given(q, first, count, given);
    cof_gemm_strided(COF_T, COF_T, count, n, known, 1, given, count, map + last, width, 0, scores,
                     n);
    for (int back = 0; back <= (sums != NULL); back++) {
        double *room = given + known * count;
        for (cof_vb_term *v = q->terms; v < q->end; v++) {
            const double *y = v->y + first * v->D;
            if (needs_filling(v)) {
                if (!back) fill(q, v, first, count, room, v->D);
                y = room;
                room += count * v->D;
            }
            if (back)
                cof_gemm_strided(COF_T, COF_N, n, v->D, count, 1, scores, n, y, v->D, 1,
                                 sums + v->offset, width);
            else
                cof_gemm_strided(COF_N, COF_T, count, n, v->D, 1, y, v->D, map + v->offset, width,
                                 1, scores, n);
        }
    }
    if (sums)
        cof_gemm_strided(COF_T, COF_T, n, known, count, 1, scores, n, given, count, 1, sums + last,
                         width);
}

void cof_vb_project(const cof_variational *q, int thread, long first, long count, long n,
                    const double *map, double *scores)
{
    multiply_rows(q, thread, first, count, n, map, scores, NULL);
}

typedef struct {
    const cof_variational *q;
    long n;
    double *joined; /* each thread's [GRAM_BLOCK,width], while J'J is formed */
} product;

static void multiply_block(void *closure, int thread, long first, long count, double *sums)
{
    const product *job = closure;
    const cof_vb_krylov *krylov = &job->q->krylov;
    multiply_rows(job->q, thread, first, count, job->n, krylov->fresh,
                  krylov->scores + thread * COF_VB_BLOCK * krylov->capacity, sums);
}

/* image = the first n rows of `fresh`, times J'J. */
static void multiply(const cof_variational *q, long n)
{
    const cof_vb_krylov *krylov = &q->krylov;
    if (krylov->gram)
        cof_gemm(COF_N, COF_N, n, q->width, q->width, 1, krylov->fresh, krylov->gram, 0,
                 krylov->image);
    else if (n > 0)
        cof_vb_reduce(q, n * q->width, COF_VB_BLOCK, multiply_block, &(product){.q = q, .n = n},
                      krylov->image);
}

static void square_block(void *closure, int thread, long first, long count, double *sums)
{
    const product *job = closure;
    const cof_variational *q = job->q;
    const long width = q->width, known = q->E - q->Q;
    double *J = job->joined + thread * GRAM_BLOCK * (width + known), *given = J + count * width;
    for (cof_vb_term *v = q->terms; v < q->end; v++) fill(q, v, first, count, J + v->offset, width);
    cof_vb_given(q, first, count, given);
    for (long n = 0; n < count; n++)
        for (long j = 0; j < known; j++) J[(n + 1) * width - known + j] = given[j * count + n];
    cof_syrk(COF_T, width, count, 1, J, 1, sums);
}

static cof_status form_gram(cof_arena *arena, cof_variational *q)
{
    COF_SCRATCH(scratch, q->context);
    const long size = q->width * q->width, room = GRAM_BLOCK * (q->width + q->E - q->Q);
    product job = {.q = q, .joined = cof_doubles(&scratch, q->reducer.threads * room)};
    q->krylov.gram = cof_doubles(arena, size);
    cof_reducer reducer;
    COF_TRY(cof_reducer_init(&reducer, &scratch, size));
    COF_TRY(cof_arena_status(arena));
    cof_reduce(&reducer, q->data->rows, GRAM_BLOCK, square_block, &job, q->krylov.gram);
    return COF_OK;
}

cof_status cof_vb_krylov_create(cof_arena *arena, cof_variational *q)
{
    cof_vb_krylov *krylov = &q->krylov;
    const long capacity = krylov->capacity = q->E + 2 * q->Q + COF_VB_SPARE, width = q->width;
    krylov->directions = cof_doubles(arena, capacity * width);
    krylov->table = cof_doubles(arena, capacity * width);
    krylov->fresh = cof_doubles(arena, capacity * width);
    krylov->image = cof_doubles(arena, capacity * width);
    krylov->coordinates = cof_doubles(arena, q->E * capacity);
    krylov->norm = cof_doubles(arena, width);
    for (int i = 0; i < 3; i++) krylov->small[i] = cof_doubles(arena, capacity * capacity);
    krylov->scores = cof_doubles(arena, q->reducer.threads * COF_VB_BLOCK * capacity);
    krylov->filled = cof_doubles(arena, q->reducer.threads * COF_VB_BLOCK * filled_width(q));
    COF_TRY(cof_arena_status(arena));
    cof_fill(width, q->N, krylov->norm);
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        for (long d = 0; d < v->D; d++)
            krylov->norm[v->offset + d] *= v->variance[d] + cof_square(v->centre[d]);
    if (krylov->gram) return COF_OK;
    const long passes = q->condensed ? GRAM_PASSES : GRAM_PASSES / 2;
    return width < 4 * passes * q->Q && (double)width < q->N ? form_gram(arena, q) : COF_OK;
}

static double square_length(const cof_variational *q, const double *direction)
{
    double square = 0;
#pragma omp simd reduction(+ : square)
    for (long i = 0; i < q->width; i++) square += q->krylov.norm[i] * direction[i] * direction[i];
    return square;
}

/* Takes from n directions, and from their images if those are given, their parts in the span. */
static void deflate(const cof_variational *q, long n, double *fresh, double *image)
{
    const cof_vb_krylov *krylov = &q->krylov;
    double *overlap = krylov->small[0];
    cof_gemm(COF_N, COF_T, n, krylov->rank, q->width, 1, fresh, krylov->table, 0, overlap);
    cof_gemm(COF_N, COF_N, n, q->width, krylov->rank, -1, overlap, krylov->directions, 1, fresh);
    if (image)
        cof_gemm(COF_N, COF_N, n, q->width, krylov->rank, -1, overlap, krylov->table, 1, image);
}

/* Appends an orthonormal basis of what n directions of unit length add to the span. */
static cof_status absorb(cof_variational *q, long n, double *fresh, double *image)
{
    cof_vb_krylov *krylov = &q->krylov;
    const long width = q->width;
    double *vectors = krylov->small[0], *values = krylov->small[1];
    deflate(q, n, fresh, image);
    cof_gemm(COF_N, COF_T, n, n, width, 1, fresh, image, 0, vectors);
    if (!cof_all_finite(n * n, vectors) || !cof_eigen(n, vectors, values))
        return COF_FAIL_NUMERIC(q->context, "the latent means overflowed");
    long kept = 0;
    for (; kept < n && values[kept] > NEGLIGIBLE * fmax(values[0], 1); kept++)
        cof_scale(n, 1 / sqrt(values[kept]), vectors + kept * n);
    const long end = krylov->rank * width;
    cof_gemm(COF_N, COF_N, kept, width, n, 1, vectors, fresh, 0, krylov->directions + end);
    cof_gemm(COF_N, COF_N, kept, width, n, 1, vectors, image, 0, krylov->table + end);
    krylov->rank += kept;
    return COF_OK;
}

/* Scales the first n rows of `fresh` to unit length, and drops those whose squares are below
 * `least`. Returns how many are left. */
static long normalise(const cof_variational *q, long n, double least)
{
    long kept = 0;
    for (long i = 0; i < n; i++) {
        const double *from = q->krylov.fresh + i * q->width, square = square_length(q, from);
        if (!(square > least)) continue;
        double *to = q->krylov.fresh + kept++ * q->width;
        const double factor = 1 / sqrt(square);
        for (long j = 0; j < q->width; j++) to[j] = factor * from[j];
    }
    return kept;
}

cof_status cof_vb_krylov_begin(cof_variational *q, long n)
{
    cof_vb_krylov *krylov = &q->krylov;
    const long width = q->width, known = q->E - q->Q;
    n = normalise(q, n, 0);
    double *inputs = krylov->fresh + n * width;
    cof_fill(known * width, 0, inputs);
    for (long j = 0; j < known; j++) inputs[(j + 1) * width - known + j] = 1 / sqrt(q->N);
    multiply(q, n + known);
    krylov->rank = 0;
    COF_TRY(absorb(q, known, inputs, krylov->image + n * width));
    krylov->fixed = krylov->rank;
    return absorb(q, n, krylov->fresh, krylov->image);
}

/* Keeps the latents' present directions and then the first Q others, which were theirs when the
 * span was last cut back. */
static cof_status cut_back(cof_variational *q)
{
    cof_vb_krylov *krylov = &q->krylov;
    const long Q = q->Q, width = q->width, free = krylov->rank - krylov->fixed;
    const long kept = cof_min(2 * Q, free);
    double *basis = krylov->small[0];
    cof_fill(2 * Q * free, 0, basis);
    for (long k = 0; k < Q; k++) {
        cof_copy(free, krylov->coordinates + k * krylov->rank + krylov->fixed, basis + k * free);
        if (k < free) basis[(Q + k) * free + k] = 1;
    }
    if (free <= Q) return COF_OK;
    if (!cof_orthonormalise(kept, free, basis))
        return COF_FAIL_NUMERIC(q->context, "the latent means overflowed");
    double *const nodes[] = {krylov->directions, krylov->table};
    for (int i = 0; i < 2; i++) {
        double *node = nodes[i] + krylov->fixed * width;
        cof_gemm(COF_N, COF_N, kept, width, free, 1, basis, node, 0, krylov->image);
        cof_copy(kept * width, krylov->image, node);
    }
    krylov->rank = krylov->fixed + kept;
    return COF_OK;
}

cof_status cof_vb_krylov_extend(cof_variational *q, long n)
{
    cof_vb_krylov *krylov = &q->krylov;
    COF_TRY(cut_back(q));
    n = normalise(q, n, 0);
    /* Twice, as what rounding leaves of the span is magnified with the rest. Otherwise `absorb`
     * would take it from the images, whose errors would then compound from pass to pass. */
    for (int round = 0; round < 2; round++) {
        deflate(q, n, krylov->fresh, NULL);
        n = normalise(q, n, 1e-20);
    }
    multiply(q, n);
    return absorb(q, n, krylov->fresh, krylov->image);
}
