#include "runtime/model/turn.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static long triangle(long n) { return n * (n + 1) / 2; }

/* The correlation of dimensions a > b, from the lower triangle of a covariance. */
static double correlation_in(const double *C, long a, long b)
{
    return C[triangle(a) + b] / sqrt(C[triangle(a) + a] * C[triangle(b) + b]);
}

/* Adds to `after` what the correlations C add to one row's variances, which were `before` [k]. */
static void add_correlated(long k, const long *dimensions, const double *R, const double *C,
                           const double *before, double *after)
{
    for (long a = 0; a < k; a++)
        for (long b = 0; b < a; b++) {
            if (before[a] == 0 || before[b] == 0) continue;
            const double twice =
                2 * sqrt(before[a] * before[b]) * correlation_in(C, dimensions[a], dimensions[b]);
            for (long i = 0; i < k; i++) after[i] += twice * R[i * k + a] * R[i * k + b];
        }
}

/* The first k places of the entry's last axis are these dimensions. */
static cof_status turn_entry(cof_context *context, const cof_change *change, long Q, long k,
                             const long *dimensions, const cof_entry *entry)
{
    const long width = entry->shape.size[entry->shape.rank - 1];
    const long rows = cof_shape_count(entry->shape) / width;
    const bool is_spread = entry->turn == COF_AS_SPREADS;
    const bool squared = is_spread || entry->turn == COF_AS_SQUARES;
    const double *all = is_spread || entry->turn == COF_AS_POINTS ? change->mixing : change->T;
    COF_SCRATCH(scratch, context);
    double *R = cof_doubles(&scratch, k * k), *by = cof_doubles(&scratch, k * k);
    const double *before = cof_copy_doubles(&scratch, entry->numbers, rows * width);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < k * k; i++) {
        R[i] = all[dimensions[i / k] * Q + dimensions[i % k]];
        by[i] = squared ? R[i] * R[i] : R[i];
    }
    cof_gemm_strided(COF_N, COF_T, rows, k, k, 1, before, width, by, k, 0, entry->numbers, width);
    for (long n = 0; is_spread && entry->per_row && change->covariance && n < rows; n++)
        add_correlated(k, dimensions, R, change->covariance + n * triangle(Q), before + n * width,
                       entry->numbers + n * width);
    return COF_OK;
}

/* The rows [size,K] of a block's paths are its dimensions. */
static cof_status turn_rows(const cof_change *change, long Q, const cof_latent *child,
                            cof_context *context, const cof_entry *entry)
{
    COF_SCRATCH(scratch, context);
    const long D = child->size, K = cof_shape_count(entry->shape) / D;
    double *by = cof_doubles(&scratch, D * D);
    const double *before = cof_copy_doubles(&scratch, entry->numbers, D * K);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < D * D; i++) {
        by[i] = change->mixing[(child->offset + i / D) * Q + child->offset + i % D];
        if (entry->turn == COF_AS_SQUARES) by[i] *= by[i];
    }
    cof_gemm(COF_N, COF_N, D, K, D, 1, by, before, 0, entry->numbers);
    return COF_OK;
}

/* A block's own fields have its dimensions last; those of its map have its parents. */
static cof_status turn_block(const cof_latent *latent, const cof_change *change, long Q,
                             const long *every, cof_archive *fit)
{
    const cof_folder folder = cof_latent_folder(latent, fit), map = cof_subfolder(&folder, "map");
    const cof_node_spec *spec = &latent->node;
    for (const cof_entry *entry = fit->entries; entry; entry = entry->next) {
        if (entry->turn == COF_STILL || !cof_folder_holds(&folder, entry)) continue;
        if (!cof_folder_holds(&map, entry)) {
            COF_TRY(
                turn_entry(fit->context, change, Q, latent->size, every + latent->offset, entry));
            continue;
        }
        COF_TRY(turn_rows(change, Q, latent, fit->context, entry));
        if (spec->dimension_count > 0)
            COF_TRY(turn_entry(fit->context, change, Q, spec->dimension_count, spec->dimensions,
                               entry));
    }
    return COF_OK;
}

static cof_status turn_folder(const cof_folder *folder, const cof_change *change, long Q, long k,
                              const long *dimensions)
{
    for (const cof_entry *entry = folder->archive->entries; k > 0 && entry; entry = entry->next)
        if (entry->turn != COF_STILL && cof_folder_holds(folder, entry))
            COF_TRY(turn_entry(folder->archive->context, change, Q, k, dimensions, entry));
    return COF_OK;
}

cof_status cof_fit_turn(const cof_model *model, const cof_coding *coding, const cof_change *change,
                        cof_archive *fit)
{
    const long Q = model->dimension_count;
    COF_SCRATCH(scratch, fit->context);
    long *every = COF_NEW(&scratch, long, Q);
    COF_TRY(cof_arena_status(&scratch));
    for (long q = 0; q < Q; q++) every[q] = q;
    for (long i = 0; i < model->latent_count; i++)
        COF_TRY(turn_block(&model->latents[i], change, Q, every, fit));
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, coding, s);
        const cof_folder folder = cof_node_folder(&node, fit);
        COF_TRY(turn_folder(&folder, change, Q, node.spec->dimension_count, node.spec->dimensions));
    }
    return COF_OK;
}
