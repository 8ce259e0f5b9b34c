#include "runtime/analyse/inferred.h"

#include "runtime/base/field.h"
#include "runtime/base/vector.h"

#include <math.h>

COF_FIELD(PROBABILITY, "probability", {COF_BY_ROW}, COF_MAY_BE_NAN);

static const cof_binding record[] = {
    COF_KEEP(cof_inferred_pairs, match, "match", {COF_BY_ROW}),
    COF_BIND(cof_inferred_pairs, probability, PROBABILITY),
    COF_KEEP(cof_inferred_pairs, own, "own", {COF_BY_ROW}, COF_MAY_BE_NAN),
    COF_KEEP(cof_inferred_pairs, places, "places", {COF_BY_ROW, COF_BY_ITEM}, COF_MAY_BE_NAN),
    {0}};

static cof_folder folder_of(cof_archive *fit, long N)
{
    cof_folder folder = cof_top_folder(fit, "alignment");
    folder.size[COF_BY_ROW] = N;
    folder.size[COF_BY_ITEM] = 4;
    return folder;
}

void cof_inferred_save(cof_archive *fit, long N, const cof_inferred_pairs *pairs)
{
    cof_save_record(folder_of(fit, N), record, pairs);
}

cof_status cof_inferred_load(const cof_fit *fit, cof_inferred_pairs *pairs)
{
    const cof_folder folder = folder_of(fit->archive, fit->rows);
    *pairs = (cof_inferred_pairs){0};
    if (!cof_held(&folder, &PROBABILITY)) return COF_OK;
    COF_TRY(cof_load_record(folder, record, pairs));
    bool valid = cof_view_count(fit->model) == 2;
    for (long n = 0; n < fit->rows; n++)
        valid &= !(pairs->probability[n] < 0) && !(pairs->probability[n] > 1);
    return valid ? COF_OK : COF_DAMAGED(&folder, &PROBABILITY);
}

cof_status cof_without_inferred(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                                cof_data *evidence)
{
    cof_inferred_pairs pairs;
    *evidence = *training;
    COF_TRY(cof_inferred_load(fit, &pairs));
    if (!pairs.probability) return COF_OK;
    const long cuts = fit->model->slots[1].cut_count;
    cof_slot_data *of = COF_NEW(arena, cof_slot_data, fit->model->slot_count);
    cof_block *blocks = COF_NEW(arena, cof_block, cuts);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->slot_count; s++) of[s] = training->of[s];
    for (long cut = 0; cut < cuts; cut++) {
        const long D = fit->coding.of[1].layouts[cut].width;
        double *values = cof_copy_doubles(arena, of[1].blocks[cut].values, fit->rows * D);
        COF_TRY(cof_arena_status(arena));
        for (long n = 0; n < fit->rows; n++)
            if (!isnan(pairs.probability[n])) cof_fill(D, NAN, values + n * D);
        blocks[cut] = (cof_block){.values = values};
    }
    of[1].blocks = blocks;
    evidence->of = of;
    return COF_OK;
}
