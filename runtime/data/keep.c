/* A coding in a fit. */
#include "runtime/base/field.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"

COF_FIELD(COLUMNS, "columns", {COF_BY_COLUMN});
COF_FIELD(CENTER, "center", {COF_BY_COLUMN});
COF_FIELD(SCALE, "scale", {COF_BY_COLUMN}, COF_AT_LEAST_0);
COF_FIELD(MEAN, "mean", {COF_BY_COLUMN}, COF_AT_LEAST_0, .optional = true);
COF_FIELD(OBSERVED_ROWS, "observed_rows", .range = COF_COUNTING);
COF_FIELD(MISSING_CELLS, "missing_cells", .range = COF_COUNTING);
COF_FIELD(LEVELS, "levels", {COF_BY_ITEM}, .optional = true); /* of all columns, end to end */
COF_FIELD(LEVEL_COUNTS, "level_counts", {COF_BY_COLUMN}, COF_COUNTING);
COF_FIELD(ID_COLUMN, "id_column", {COF_BY_ONE}, .optional = true);
COF_FIELD(MISSING_CODES, "missing_codes", {COF_BY_ONE}, .optional = true);
COF_FIELD(AS_IS, "as_is", .optional = true);
COF_FIELD(WARNINGS, "warnings", {COF_BY_ITEM}, .optional = true);

static cof_folder slot_folder(const cof_slot *slot, cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "%ss/%s", cof_slot_kind(slot), slot->name);
}

static void save_levels(const cof_slot_coding *coding, cof_folder *folder)
{
    long total = 0;
    for (long c = 0; c < coding->columns; c++) total += coding->levels[c].count;
    if (total == 0) return;
    COF_SCRATCH(scratch, folder->archive->context);
    const char **names = COF_NEW(&scratch, const char *, total);
    double *counts = cof_save_zeros(folder, &LEVEL_COUNTS);
    if (!names || !counts) {
        folder->archive->failed = true;
        return;
    }
    for (long c = 0, at = 0; c < coding->columns; c++) {
        counts[c] = (double)coding->levels[c].count;
        for (long l = 0; l < coding->levels[c].count; l++) names[at++] = coding->levels[c].names[l];
    }
    folder->size[COF_BY_ITEM] = total;
    cof_save_texts(folder, &LEVELS, names);
}

void cof_coding_save(const cof_coding *coding, cof_archive *fit)
{
    for (long s = 0; s < coding->slot_count; s++) {
        const cof_slot_coding *of = &coding->of[s];
        cof_folder folder = slot_folder(&coding->slots[s], fit);
        folder.size[COF_BY_COLUMN] = of->columns;
        cof_save_texts(&folder, &COLUMNS, of->column_names);
        cof_save(&folder, &CENTER, of->center);
        cof_save(&folder, &SCALE, of->scale);
        if (of->mean && cof_sum(of->columns, of->mean) > 0) cof_save(&folder, &MEAN, of->mean);
        cof_save_number(&folder, &OBSERVED_ROWS, (double)of->observed_rows);
        cof_save_number(&folder, &MISSING_CELLS, (double)of->missing_cells);
        save_levels(of, &folder);
        if (of->id_heading) cof_save_texts(&folder, &ID_COLUMN, &of->id_heading);
        if (of->missing) cof_save_texts(&folder, &MISSING_CODES, &of->missing);
        if (of->as_is) cof_save_number(&folder, &AS_IS, 1);
        folder.size[COF_BY_ITEM] = of->warnings.count;
        if (of->warnings.count > 0) cof_save_texts(&folder, &WARNINGS, of->warnings.names);
    }
}

static cof_status load_list(cof_folder *folder, const cof_field *field, cof_levels *list)
{
    const char *const *found = NULL;
    const long count = cof_measure(folder, field);
    COF_TRY(cof_load_texts(folder, field, &found));
    *list = (cof_levels){count, (const char **)found};
    return COF_OK;
}

static cof_status load_levels(cof_arena *arena, cof_folder *folder, cof_slot_coding *coding)
{
    cof_levels *levels = COF_NEW(arena, cof_levels, coding->columns), left = {0};
    COF_TRY(cof_arena_status(arena));
    coding->levels = levels;
    if (!cof_held(folder, &LEVELS)) return COF_OK;
    const double *counts = NULL;
    COF_TRY(load_list(folder, &LEVELS, &left));
    COF_TRY(cof_load(folder, &LEVEL_COUNTS, &counts));
    for (long c = 0; c < coding->columns; c++) {
        if (counts[c] > (double)left.count) return COF_DAMAGED(folder, &LEVEL_COUNTS);
        levels[c] = (cof_levels){(long)counts[c], left.names};
        left.count -= levels[c].count;
        left.names += levels[c].count;
    }
    return COF_OK;
}

/* What learning guarantees, and the rest of the runtime relies on. */
static cof_status check_columns(const cof_folder *folder, const cof_slot *slot,
                                const cof_division *division, const cof_slot_coding *coding)
{
    if (slot->groups_rows && coding->levels[0].count == 0) return COF_DAMAGED(folder, &LEVELS);
    for (long c = 0; c < coding->columns; c++) {
        const long cut = division->cut_of[c], levels = coding->levels[c].count;
        const double scale = coding->scale[c];
        if (scale != 0 && (cut < 0 || scale < 1e-150 || scale > 1e150))
            return COF_DAMAGED(folder, &SCALE);
        if (cut < 0) continue;
        const cof_content content = slot->cuts[cut].content;
        const bool needed =
            content == COF_LABELS || content == COF_CATEGORIES || content == COF_RATINGS;
        if (content == COF_RATINGS && levels > COF_MAX_RATINGS) return COF_DAMAGED(folder, &LEVELS);
        if (content == COF_EXPOSURES && (c > 0 || scale == 0)) return COF_DAMAGED(folder, &SCALE);
        if ((content == COF_EXPOSURES || slot->cuts[cut].exposure == COF_EXPOSURE_TOTAL) &&
            scale != 0 && !(coding->mean && coding->mean[c] > 0))
            return COF_DAMAGED(folder, &MEAN);
        if (needed ? scale != 0 && levels < 2 : levels > 0 && content != COF_COVARIATES)
            return COF_DAMAGED(folder, &LEVELS);
    }
    for (long i = 0; i < slot->cut_count && !slot->is_input; i++)
        if (coding->layouts[i].width == 0) return COF_DAMAGED(folder, &SCALE);
    return COF_OK;
}

static cof_status load_slot(cof_arena *arena, const cof_slot *slot, cof_archive *fit,
                            cof_slot_coding *coding)
{
    cof_folder folder = slot_folder(slot, fit);
    cof_levels names = {0};
    COF_TRY(load_list(&folder, &COLUMNS, &names));
    if (names.count == 0) return COF_DAMAGED(&folder, &COLUMNS);
    *coding = (cof_slot_coding){.columns = names.count, .column_names = names.names};
    COF_TRY(cof_load(&folder, &CENTER, &coding->center));
    COF_TRY(cof_load(&folder, &SCALE, &coding->scale));
    COF_TRY(cof_load(&folder, &MEAN, &coding->mean));
    COF_TRY(cof_load_count(&folder, &OBSERVED_ROWS, &coding->observed_rows));
    COF_TRY(cof_load_count(&folder, &MISSING_CELLS, &coding->missing_cells));
    COF_TRY(load_levels(arena, &folder, coding));
    COF_TRY(cof_load_text(&folder, &ID_COLUMN, &coding->id_heading));
    COF_TRY(cof_load_text(&folder, &MISSING_CODES, &coding->missing));
    coding->as_is = cof_held(&folder, &AS_IS) != NULL;
    COF_TRY(load_list(&folder, &WARNINGS, &coding->warnings));

    COF_SCRATCH(scratch, arena->context);
    cof_division division;
    COF_TRY(cof_divide_columns(&scratch, slot, names.count, names.names, &division));
    COF_TRY(cof_lay_out(arena, slot, &division, coding));
    return check_columns(&folder, slot, &division, coding);
}

cof_status cof_coding_load(cof_arena *arena, long slot_count, const cof_slot *slots,
                           cof_archive *fit, cof_coding *coding)
{
    cof_slot_coding *of = COF_NEW(arena, cof_slot_coding, slot_count);
    COF_TRY(cof_arena_status(arena));
    *coding = (cof_coding){slot_count, slots, of};
    for (long s = 0; s < slot_count; s++) COF_TRY(load_slot(arena, &slots[s], fit, &of[s]));
    return COF_OK;
}
