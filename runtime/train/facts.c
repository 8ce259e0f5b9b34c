#include "runtime/train/facts.h"

#include "runtime/base/field.h"
#include "runtime/base/reducer.h"
#include "runtime/data/subset.h"
#include "runtime/model/node.h"

COF_FIELD(OBJECTIVE_KIND, "objective_kind");
COF_FIELD(FINISHED, "finished", .range = COF_COUNTING);
COF_FIELD(BEST_START, "best_start", .range = COF_COUNTING);

static const cof_binding record[] = {
    COF_KEEP(cof_facts, objective, "objective"),
    COF_KEEP(cof_facts, evaluations, "evaluations", .range = COF_COUNTING),
    COF_KEEP(cof_facts, iterations, "iterations", .range = COF_COUNTING),
    COF_KEEP(cof_facts, seconds, "seconds"),
    COF_KEEP(cof_facts, converged, "converged", .range = COF_COUNTING),
    COF_BIND(cof_facts, finished, FINISHED),
    COF_BIND(cof_facts, best_start, BEST_START),
    COF_EXTENT(cof_facts, restarts),
    COF_KEEP(cof_facts, objectives, "objectives", {COF_BY_ITEM}, COF_MAY_BE_NAN),
    COF_KEEP(cof_facts, matched_rows, "matched_rows", .range = COF_COUNTING),
    COF_KEEP(cof_facts, slot_rows, "table_rows", {COF_BY_INPUT}),
    {0}};

const char *cof_objective_name(cof_objective_kind kind)
{
    static const char *const names[] = {[COF_LOGLIK] = "loglik",
                                        [COF_ELBO] = "elbo",
                                        [COF_LOGPOSTERIOR] = "logposterior",
                                        [COF_LOSS] = "loss"};
    return names[kind];
}

static cof_folder training_folder(cof_archive *fit, long slots)
{
    cof_folder folder = cof_top_folder(fit, "training");
    folder.size[COF_BY_INPUT] = slots;
    return folder;
}

void cof_facts_put(const cof_model *model, const cof_facts *facts, cof_archive *fit)
{
    const cof_folder folder = training_folder(fit, model->slot_count);
    cof_save_text(&folder, &OBJECTIVE_KIND, cof_objective_name(model->objective));
    cof_save_record(folder, record, facts);
}

bool cof_is_checkpoint(cof_archive *fit)
{
    const cof_folder folder = training_folder(fit, 0);
    long finished = 1;
    return cof_load_count(&folder, &FINISHED, &finished) == COF_OK && finished == 0;
}

cof_status cof_facts_get(const cof_model *model, cof_archive *fit, cof_facts *facts)
{
    const cof_folder folder = training_folder(fit, model->slot_count);
    *facts = (cof_facts){0};
    COF_TRY(cof_load_record(folder, record, facts));
    if (facts->best_start >= 1 && facts->best_start <= facts->restarts) return COF_OK;
    return COF_DAMAGED(&folder, &BEST_START);
}

/* A slot with no modelled column, all of them being constant, counts as observed. */
static bool observes(const cof_data *data, long slot, long row)
{
    long cells = 0;
    for (long cut = 0; cut < data->coding->slots[slot].cut_count; cut++)
        cells += data->coding->of[slot].layouts[cut].width;
    return cells == 0 || cof_slot_has_cells(data, slot, row);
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
