#include "runtime/infer/answer.h"

#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/mixture.h"
#include "runtime/infer/exemplars/modes.h"

static cof_status allocate(cof_arena *arena, const cof_fit *fit, long rows, cof_answer *answer)
{
    const long nodes = fit->model->node_count;
    answer->modes = cof_min(answer->modes, cof_fit_is_curved(fit) ? COF_MOST_MODES : 1);
    answer->of = COF_NEW(arena, cof_outcome, nodes);
    answer->candidates = COF_NEW(arena, cof_outcome, nodes);
    answer->probability = cof_doubles(arena, rows * answer->modes);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < nodes; s++) {
        const long view = fit->model->nodes[s].view;
        if (!fit->maps[s] || (answer->view != COF_EVERY_VIEW && answer->view != view)) continue;
        const long cells = rows * fit->maps[s]->node.D;
        answer->of[s].mean = cof_doubles(arena, cells);
        answer->of[s].variance = answer->with_variance ? cof_doubles(arena, cells) : NULL;
        answer->candidates[s].mean = cof_doubles(arena, cells * answer->modes);
    }
    return cof_arena_status(arena);
}

/* Answers the rows of `batch`, which are `rows` of the data, each by one Gaussian. */
static cof_status answer_batch(const cof_fit *fit, const cof_data *batch,
                               const cof_row_posterior *posterior, const long *rows,
                               cof_answer *answer)
{
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_outcome *whole = &answer->of[s];
        if (!whole->mean) continue;
        COF_SCRATCH(scratch, fit->context);
        const cof_map *map = fit->maps[s];
        const long D = map->node.D;
        const cof_outcome own = {cof_doubles(&scratch, batch->rows * D),
                                 whole->variance ? cof_doubles(&scratch, batch->rows * D) : NULL};
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(cof_map_outcome(map, fit->context, batch, posterior, &own));
        for (long i = 0; i < batch->rows; i++) {
            const long n = rows[i], first_mode = n * answer->modes;
            cof_copy(D, own.mean + i * D, whole->mean + n * D);
            if (own.variance) cof_copy(D, own.variance + i * D, whole->variance + n * D);
            if (answer->modes == 0) continue;
            cof_copy(D, own.mean + i * D, answer->candidates[s].mean + first_mode * D);
            answer->probability[first_mode] = 1;
        }
    }
    return COF_OK;
}

static cof_status answer_separately(const cof_inference *inference, const cof_data *data,
                                    long count, const long *rows, cof_answer *answer)
{
    const long size = cof_batch_size(inference->fit, data);
    for (long first = 0; first < count; first += size) {
        COF_SCRATCH(scratch, inference->fit->context);
        cof_data batch;
        cof_row_posterior posterior;
        COF_TRY(
            cof_data_subset(&scratch, data, cof_min(size, count - first), rows + first, &batch));
        COF_TRY(cof_infer_rows(&scratch, inference, &batch, false, &posterior));
        COF_TRY(answer_batch(inference->fit, &batch, &posterior, rows + first, answer));
    }
    return COF_OK;
}

/* Under a time prior, every row informs the listed ones. */
static cof_status answer_together(const cof_inference *inference, const cof_data *data, long count,
                                  const long *rows, cof_answer *answer)
{
    COF_SCRATCH(scratch, inference->fit->context);
    const long Q = inference->fit->model->dimension_count;
    cof_data batch;
    cof_row_posterior posterior;
    COF_TRY(cof_infer_rows(&scratch, inference, data, false, &posterior));
    COF_TRY(cof_data_subset(&scratch, data, count, rows, &batch));
    for (long i = 0; i < count; i++) {
        cof_copy(Q, posterior.mean + rows[i] * Q, posterior.mean + i * Q);
        cof_copy(Q * Q, posterior.covariance + rows[i] * Q * Q, posterior.covariance + i * Q * Q);
    }
    return answer_batch(inference->fit, &batch, &posterior, rows, answer);
}

static bool has_gaps(const cof_fit *fit, const cof_data *data, const cof_answer *answer, long n)
{
    for (long s = 0; s < fit->model->node_count; s++) {
        if (!answer->of[s].mean) continue;
        const cof_node *node = &fit->maps[s]->node;
        const double *y = cof_node_block(node, data)->values;
        if (y ? !cof_all_finite(node->D, y + n * node->D) : answer->view != COF_EVERY_VIEW)
            return true;
    }
    return false;
}

cof_status cof_answer_rows(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                           cof_answer *answer)
{
    COF_TRY(cof_check_inputs(fit, data, answer->view));
    COF_TRY(allocate(arena, fit, data->rows, answer));
    COF_SCRATCH(scratch, fit->context);
    cof_inference inference;
    COF_TRY(cof_inference_open(&scratch, fit, data, &inference));
    long *single = COF_NEW(&scratch, long, data->rows), singles = 0, mixtures = 0;
    bool *mixed = COF_NEW(&scratch, bool, data->rows);
    COF_TRY(cof_arena_status(&scratch));
    const bool timed = cof_timed_latent(fit->model) != NULL;
    for (long n = 0; n < data->rows; n++) {
        if (!has_gaps(fit, data, answer, n)) continue;
        /* A time with no observation is interpolated or forecast by the time kernel. */
        mixed[n] = inference.ensemble && !cof_row_is_encoded(fit, data, n) &&
                   (!timed || cof_row_is_observed(fit, data, n));
        mixtures += mixed[n];
        if (!mixed[n]) single[singles++] = n;
    }
    if (mixtures) COF_TRY(cof_mixture_answer(inference.ensemble, data, mixed, answer));
    if (singles == 0) return COF_OK;
    return (timed ? answer_together : answer_separately)(&inference, data, singles, single, answer);
}
