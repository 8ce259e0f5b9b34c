/* A coding in a fit. */
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"

#include <math.h>

static cof_folder slot_folder(const cof_slot *slot, cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "%ss/%s", cof_slot_kind(slot), slot->name);
}

/* The levels of all columns end to end, with how many each column has. */
static void save_levels(const cof_slot_coding *coding, const cof_folder *folder)
{
    long total = 0;
    for (long c = 0; c < coding->columns; c++) total += coding->levels[c].count;
    if (total == 0) return;
    COF_SCRATCH(scratch, folder->archive->context);
    const char **names = COF_NEW(&scratch, const char *, total);
    double *counts = cof_put_zeros(folder, "level_counts", COF_VECTOR(coding->columns));
    if (!names || !counts) {
        folder->archive->failed = true;
        return;
    }
    for (long c = 0, at = 0; c < coding->columns; c++) {
        counts[c] = (double)coding->levels[c].count;
        for (long l = 0; l < coding->levels[c].count; l++) names[at++] = coding->levels[c].names[l];
    }
    cof_put_texts(folder, "levels", COF_VECTOR(total), names);
}

void cof_coding_save(const cof_coding *coding, cof_archive *fit)
{
    for (long s = 0; s < coding->slot_count; s++) {
        const cof_slot_coding *of = &coding->of[s];
        const cof_folder folder = slot_folder(&coding->slots[s], fit);
        cof_put_texts(&folder, "columns", COF_VECTOR(of->columns), of->column_names);
        cof_put(&folder, "center", COF_VECTOR(of->columns), of->center);
        cof_put(&folder, "scale", COF_VECTOR(of->columns), of->scale);
        cof_put_number(&folder, "observed_rows", (double)of->observed_rows);
        cof_put_number(&folder, "missing_cells", (double)of->missing_cells);
        save_levels(of, &folder);
        if (of->id_heading) cof_put_texts(&folder, "id_column", COF_VECTOR(1), &of->id_heading);
        if (of->missing) cof_put_texts(&folder, "missing_codes", COF_VECTOR(1), &of->missing);
        if (of->as_is) cof_put_number(&folder, "as_is", 1);
        if (of->warnings.count > 0)
            cof_put_texts(&folder, "warnings", COF_VECTOR(of->warnings.count), of->warnings.names);
    }
}

static cof_status damaged(const cof_folder *folder, const char *name)
{
    return COF_FAIL(folder->archive->context,
                    "the fit is damaged: /%s%s does not suit the model; fit the model again",
                    folder->path, name);
}

static bool is_count(double value, double most)
{
    return value >= 0 && value <= most && value == floor(value);
}

static cof_status load_count(const cof_folder *folder, const char *name, long *count)
{
    double value = 0;
    COF_TRY(cof_get_number(folder, name, &value));
    if (!is_count(value, 1e18)) return damaged(folder, name);
    *count = (long)value;
    return COF_OK;
}

static cof_status load_texts(const cof_folder *folder, const char *name, cof_levels *texts)
{
    const char *const *found = NULL;
    COF_TRY(cof_get_texts(folder, name, COF_VECTOR(COF_ANY), &found));
    *texts = (cof_levels){cof_find(folder, name)->shape.size[0], (const char **)found};
    return COF_OK;
}

/* Leaves `text` as it is if the fit has none. */
static cof_status load_text(const cof_folder *folder, const char *name, const char **text)
{
    const char *const *found = NULL;
    if (!cof_find(folder, name)) return COF_OK;
    COF_TRY(cof_get_texts(folder, name, COF_VECTOR(1), &found));
    *text = *found;
    return COF_OK;
}

static cof_status load_levels(cof_arena *arena, const cof_folder *folder, cof_slot_coding *coding)
{
    cof_levels *levels = COF_NEW(arena, cof_levels, coding->columns), left = {0};
    COF_TRY(cof_arena_status(arena));
    coding->levels = levels;
    if (!cof_find(folder, "levels")) return COF_OK;
    const double *counts = NULL;
    COF_TRY(load_texts(folder, "levels", &left));
    COF_TRY(cof_get(folder, "level_counts", COF_VECTOR(coding->columns), &counts));
    for (long c = 0; c < coding->columns; c++) {
        if (!is_count(counts[c], (double)left.count)) return damaged(folder, "level_counts");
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
    if (slot->groups_rows && coding->levels[0].count == 0) return damaged(folder, "levels");
    for (long c = 0; c < coding->columns; c++) {
        const long cut = division->cut_of[c], levels = coding->levels[c].count;
        const double scale = coding->scale[c];
        if (scale != 0 && (cut < 0 || scale < 1e-150 || scale > 1e150))
            return damaged(folder, "scale");
        if (cut < 0) continue;
        const cof_content content = slot->cuts[cut].content;
        const bool needed = content == COF_LABELS || content == COF_CATEGORIES;
        if (needed ? scale != 0 && levels < 2 : levels > 0 && content != COF_COVARIATES)
            return damaged(folder, "levels");
    }
    for (long i = 0; i < slot->cut_count && !slot->is_input; i++)
        if (coding->layouts[i].width == 0) return damaged(folder, "scale");
    return COF_OK;
}

static cof_status load_slot(cof_arena *arena, const cof_slot *slot, cof_archive *fit,
                            cof_slot_coding *coding)
{
    const cof_folder folder = slot_folder(slot, fit);
    cof_levels names = {0};
    COF_TRY(load_texts(&folder, "columns", &names));
    if (names.count == 0) return damaged(&folder, "columns");
    *coding = (cof_slot_coding){.columns = names.count, .column_names = names.names};
    COF_TRY(cof_get(&folder, "center", COF_VECTOR(names.count), &coding->center));
    COF_TRY(cof_get(&folder, "scale", COF_VECTOR(names.count), &coding->scale));
    COF_TRY(load_count(&folder, "observed_rows", &coding->observed_rows));
    COF_TRY(load_count(&folder, "missing_cells", &coding->missing_cells));
    COF_TRY(load_levels(arena, &folder, coding));
    COF_TRY(load_text(&folder, "id_column", &coding->id_heading));
    COF_TRY(load_text(&folder, "missing_codes", &coding->missing));
    coding->as_is = cof_find(&folder, "as_is") != NULL;
    if (cof_find(&folder, "warnings")) COF_TRY(load_texts(&folder, "warnings", &coding->warnings));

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
