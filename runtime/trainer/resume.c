#include "runtime/trainer/resume.h"
#include "runtime/base/ranks.h"
#include "runtime/io/stored.h"

#include <inttypes.h>
#include <string.h>

COF_FIELD(FINGERPRINT, "training/data_fingerprint");
COF_FIELD(STATE_VERSION, "checkpoint/version", .optional = true);

/* Raised by a release that changes what a solver keeps, or what that means. Version 1 is not
 * written. */
enum { THIS_STATE_VERSION = 2 };

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 29;
}

static uint64_t hash_texts(uint64_t hash, long count, const char *const *texts)
{
    for (long i = 0; i < count; i++) {
        for (const char *at = texts[i]; *at; at++) hash = mix(hash + (unsigned char)*at);
        hash = mix(hash + 256);
    }
    return hash;
}

/* A sum over cells, so that threads and ranks can share it, in any pieces. */
static cof_status hash_piece(void *closure, long first, const cof_table *piece)
{
    const long count = piece->rows * piece->columns, before = first * piece->columns;
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count > 100000)
    for (long i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &piece->values[i], sizeof bits);
        sum += mix(bits + (uint64_t)(before + i) * 0x9e3779b97f4a7c15);
    }
    *(uint64_t *)closure += sum;
    return COF_OK;
}

static cof_status hash_values(cof_context *context, const cof_table *table, uint64_t *sum)
{
    COF_TRY(cof_table_scan(context, table, hash_piece, sum));
    double halves[2] = {(double)(*sum >> 32), (double)(*sum & UINT32_MAX)};
    if (table->stored) cof_sum_ranks(context, 2, halves);
    *sum = ((uint64_t)halves[0] << 32) + (uint64_t)halves[1];
    return COF_OK;
}

cof_status cof_tables_fingerprint(cof_arena *arena, const cof_tables *tables, const char **text)
{
    uint64_t hash = hash_texts(0, tables->rows, tables->ids);
    for (const cof_table *table = tables->tables; table < tables->tables + tables->count; table++) {
        uint64_t sum = 0;
        hash = hash_texts(hash, table->columns, table->column_names);
        for (long j = 0; table->levels && j < table->columns; j++)
            hash = hash_texts(hash, table->levels[j].count, table->levels[j].names);
        COF_TRY(hash_values(arena->context, table, &sum));
        hash = mix(hash + sum);
    }
    *text = cof_format(arena, "%016" PRIx64, hash);
    return cof_arena_status(arena);
}

static cof_status keep_run(cof_run *run, cof_archive *fit, bool restoring)
{
    cof_status status = COF_OK;
    cof_run_keep(run, &(cof_checkpoint){cof_top_folder(fit, "checkpoint"), restoring, &status});
    return status;
}

cof_status cof_checkpoint_make(cof_run *run, const char *fingerprint, cof_archive *fit)
{
    COF_TRY(cof_fit_from_run(run, fit));
    const cof_folder root = cof_root(fit);
    cof_save_text(&root, &FINGERPRINT, fingerprint);
    if (cof_run_ended(run)) return cof_archive_status(fit);
    cof_save_number(&root, &STATE_VERSION, THIS_STATE_VERSION);
    return keep_run(run, fit, false);
}

static cof_status check_state_version(cof_archive *earlier, const char *path)
{
    const cof_folder root = cof_root(earlier);
    double version = 1;
    COF_TRY(cof_load_number(&root, &STATE_VERSION, &version));
    if (version == THIS_STATE_VERSION || !cof_is_checkpoint(earlier)) return COF_OK;
    return COF_FAIL(earlier->context,
                    "cannot resume: %s was begun by another release of Cofactor, so training must "
                    "start again; leave out --resume",
                    path);
}

/* As the command line would give it; NULL if the fit has none. */
static const char *saved_setting(cof_arena *arena, cof_archive *earlier, const char *name)
{
    const cof_folder settings = cof_settings_folder(earlier);
    const cof_entry *entry = cof_held(&settings, &(cof_field){.path = name});
    if (!entry || entry->shape.rank != 0) return NULL;
    return entry->texts ? cof_format(arena, "%s", entry->texts[0])
                        : cof_format(arena, "%.17g", entry->numbers[0]);
}

static cof_status adopt_setting(cof_arena *arena, const char *path, const char *name,
                                const char *saved, cof_arguments *arguments)
{
    if (!saved || cof_arguments_default(arena, arguments, name, saved) == COF_OK) return COF_OK;
    return COF_FAIL(arena->context, "%s is damaged: in its settings, %s", path,
                    arena->context->error);
}

static bool agrees(cof_arena *arena, const cof_arguments *arguments, const cof_option *option,
                   const char *saved)
{
    const char *given = cof_argument(arguments, option->name);
    if (given && option->kind == COF_VALUE_WHOLE)
        given = cof_format(arena, "%.17g", cof_argument_number(arguments, option->name, 0));
    return !given || (saved && strcmp(given, saved) == 0);
}

cof_status cof_checkpoint_adopt(cof_arena *arena, const cof_model *model, cof_archive *earlier,
                                const char *path, cof_arguments *arguments)
{
    cof_context *context = arena->context;
    COF_TRY(check_state_version(earlier, path));
    if (cof_fit_check_model(model, earlier, path) != COF_OK)
        return COF_FAIL(context, "cannot resume: %s", context->error);
    for (const cof_option *option = cof_training_options; option->name; option++) {
        const char *saved = saved_setting(arena, earlier, option->name);
        if (!agrees(arena, arguments, option, saved))
            return COF_FAIL(context,
                            "cannot resume: %s was begun %s --%s%s%s; leave that option out, or "
                            "--resume to begin again",
                            path, saved ? "with" : "without", option->name, saved ? " " : "",
                            saved ? saved : "");
        COF_TRY(adopt_setting(arena, path, option->name, saved, arguments));
    }
    /* Another number of threads changes only the rounding, so --threads may override it. */
    COF_TRY(
        adopt_setting(arena, path, "threads", saved_setting(arena, earlier, "threads"), arguments));
    return cof_arena_status(arena);
}

cof_status cof_checkpoint_check_data(cof_archive *earlier, const char *path,
                                     const char *fingerprint)
{
    const cof_folder root = cof_root(earlier);
    const char *saved = NULL;
    if (cof_load_text(&root, &FINGERPRINT, &saved) == COF_OK && strcmp(saved, fingerprint) == 0)
        return COF_OK;
    return COF_FAIL(earlier->context,
                    "cannot resume: %s was trained on other data; give the same tables, or leave "
                    "out --resume to begin again",
                    path);
}

cof_status cof_checkpoint_restore(cof_archive *earlier, const char *path, cof_run *run)
{
    if (keep_run(run, earlier, true) == COF_OK) return COF_OK;
    return COF_FAIL(run->context,
                    "cannot resume from %s: %s; training must start again, without --resume", path,
                    run->context->error);
}
