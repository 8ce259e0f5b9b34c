#include "runtime/train/facts.h"

#include "runtime/base/checkpoint.h"
#include "runtime/base/reducer.h"
#include "runtime/data/subset.h"

#include <math.h>

const char *cof_objective_name(cof_objective_kind kind)
{
    static const char *const names[] = {[COF_LOGLIK] = "loglik",
                                        [COF_ELBO] = "elbo",
                                        [COF_LOGPOSTERIOR] = "logposterior",
                                        [COF_LOSS] = "loss"};
    return names[kind];
}

static cof_folder training_folder(cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "training");
}

void cof_facts_put(const cof_model *model, const cof_facts *facts, cof_archive *fit)
{
    const cof_folder folder = training_folder(fit);
    cof_put_number(&folder, "objective", facts->objective);
    cof_put_text(&folder, "objective_kind", cof_objective_name(model->objective));
    cof_put_number(&folder, "evaluations", (double)facts->evaluations);
    cof_put_number(&folder, "iterations", (double)facts->iterations);
    cof_put_number(&folder, "seconds", facts->seconds);
    cof_put_number(&folder, "converged", facts->converged);
    cof_put_number(&folder, "finished", facts->finished);
    cof_put_number(&folder, "best_start", (double)facts->best_start + 1);
    cof_put(&folder, "objectives", COF_VECTOR(facts->restarts), facts->objectives);
    cof_put_number(&folder, "matched_rows", (double)facts->matched_rows);
    cof_put(&folder, "table_rows", COF_VECTOR(model->slot_count), facts->slot_rows);
}

static cof_status get_count(const cof_folder *folder, const char *name, long least, long most,
                            long *count)
{
    double value = 0;
    COF_TRY(cof_get_number(folder, name, &value));
    if (value < (double)least || value > (double)most)
        return COF_FAIL(folder->archive->context,
                        "the fit is damaged: /%s%s is out of range; fit the model again",
                        folder->path, name);
    *count = (long)value;
    return COF_OK;
}

cof_status cof_facts_get(const cof_model *model, cof_archive *fit, cof_facts *facts)
{
    const cof_folder folder = training_folder(fit);
    cof_shape starts = COF_VECTOR(COF_ANY);
    long converged = 0, finished = 0, best_start = 0;
    COF_TRY(cof_get_number(&folder, "objective", &facts->objective));
    COF_TRY(get_count(&folder, "evaluations", 0, COF_NO_LIMIT, &facts->evaluations));
    COF_TRY(get_count(&folder, "iterations", 0, COF_NO_LIMIT, &facts->iterations));
    COF_TRY(cof_get_number(&folder, "seconds", &facts->seconds));
    COF_TRY(get_count(&folder, "converged", 0, 1, &converged));
    COF_TRY(get_count(&folder, "finished", 0, 1, &finished));
    COF_TRY(cof_get_sized(&folder, "objectives", &starts, &facts->objectives));
    COF_TRY(get_count(&folder, "best_start", 1, starts.size[0], &best_start));
    COF_TRY(get_count(&folder, "matched_rows", 0, COF_NO_LIMIT, &facts->matched_rows));
    facts->converged = converged;
    facts->finished = finished;
    facts->restarts = starts.size[0];
    facts->best_start = best_start - 1;
    return cof_get(&folder, "table_rows", COF_VECTOR(model->slot_count), &facts->slot_rows);
}

/* A slot with no modelled column, all of them being constant, counts as observed. */
static bool observes(const cof_data *data, long slot, long row)
{
    long cells = 0;
    for (long cut = 0; cut < data->coding->slots[slot].cut_count; cut++) {
        const cof_block *block = &data->of[slot].blocks[cut];
        const long D = data->coding->of[slot].layouts[cut].width;
        if (block->complete && D > 0) return true;
        for (long d = 0; block->values && d < D; d++)
            if (!isnan(block->values[row * D + d])) return true;
        cells += D;
    }
    return cells == 0;
}

/* counts [slot_count + 1], of which the last is of matched rows. */
static cof_status count_piece(void *closure, const cof_data *data, const long *index)
{
    (void)index;
    const long slots = data->coding->slot_count;
    double *counts = closure;
    for (long row = 0; row < data->rows; row++) {
        bool matched = true;
        for (long slot = 0; slot < slots; slot++) {
            const bool observed = data->of[slot].stored || observes(data, slot, row);
            counts[slot] += observed;
            matched &= observed;
        }
        counts[slots] += matched;
    }
    return COF_OK;
}

cof_status cof_facts_count_rows(cof_arena *arena, const cof_data *data, cof_facts *facts)
{
    enum { PIECE_ROWS = 4096 };
    const long slots = data->coding->slot_count;
    double *counts = cof_doubles(arena, slots + 1);
    COF_TRY(cof_arena_status(arena));
    bool must_read = false; /* a stored table that has every row need not be */
    for (long s = 0; s < slots; s++)
        must_read |= data->of[s].stored && data->coding->of[s].observed_rows < data->total_rows;
    COF_TRY(must_read ? cof_data_scan(arena->context, data, data->rows / PIECE_ROWS + 1,
                                      count_piece, counts)
                      : count_piece(counts, data, NULL));
    cof_sum_ranks(arena->context, slots + 1, counts);
    facts->slot_rows = counts;
    facts->matched_rows = (long)counts[slots];
    return COF_OK;
}
