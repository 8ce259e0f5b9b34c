/* The fit loader, and every verb on what it accepts.
 *
 * HDF5's checksums would stop random bytes at the door, so an input is a list of edits to a sound
 * fit: its first byte chooses the model, its second the verb, and each edit takes EDIT_BYTES. */
#include "runtime/analyse/select.h"
#include "runtime/base/vector.h"
#include "runtime/infer/query.h"
#include "runtime/io/store/store.h"
#include "runtime/report/report.h"
#include "runtime/trainer/fitting.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

const char fuzz_name[] = "fit";

extern const cof_model cof_model_curved, cof_model_documents, cof_model_mixed, cof_model_network,
    cof_model_pattern;
static const cof_model *const models[] = {&cof_model_curved, &cof_model_documents, &cof_model_mixed,
                                          &cof_model_network, &cof_model_pattern};

enum { MODELS = COF_COUNT(models), ROWS = 12, COLUMNS = 6, EDIT_BYTES = 5, MOST_EDITS = 6 };

static cof_context context;
static cof_arena lasting = {.context = &context};
static cof_tables tables[MODELS];
static cof_archive sound[MODELS];

/* HDF5 itself loses a block on each wrong checksum. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void) { return "leak:H5FL_\nleak:libhdf5"; }

static void simulate(const cof_slot *slot, cof_random *random, cof_table *table)
{
    const cof_content content = slot->cut_count ? slot->cuts->content : COF_LABELS;
    const bool levels = slot->groups_rows || content == COF_LABELS || content == COF_BINARY;
    const long D = slot->is_input || content == COF_LABELS ? 1 : COLUMNS;
    REQUIRE(cof_table_new(&lasting, slot->name, ROWS, NULL, D, table) == COF_OK);
    table->column_names = cof_counting_names(&lasting, D);
    for (long i = 0; i < ROWS * D; i++) {
        const long row = i / D;
        table->values[i] = levels ? (double)((row / 3 + i % D) % 2)
                                  : (double)(row * (1 + i % 2) + cof_random_below(random, 3));
    }
}

static void train(long m)
{
    const cof_model *model = models[m];
    const cof_settings settings = {.seed = 1, .restarts = 2, .iterations = 5};
    cof_random random = cof_random_seeded(1, 0);
    cof_table *each = COF_NEW(&lasting, cof_table, model->slot_count);
    for (long s = 0; s < model->slot_count; s++) simulate(&model->slots[s], &random, &each[s]);
    REQUIRE(cof_tables_join(&lasting, model->slot_count, each, &tables[m]) == COF_OK);
    sound[m].context = &context;
    const cof_status status = cof_fit_tables(model, &tables[m], &settings, &sound[m]);
    if (status != COF_OK) fprintf(stderr, "%s: %s\n", model->name, context.error);
    REQUIRE(status == COF_OK);
}

/* By the hash of its path, so that an input keeps its meaning when fits gain entries. */
static cof_entry **choose_entry(cof_archive *fit, uint64_t key)
{
    cof_entry **chosen = NULL;
    uint64_t best = 0;
    for (cof_entry **link = &fit->entries; *link; link = &(*link)->next) {
        cof_random hash = cof_random_seeded(key, 0);
        for (const char *c = (*link)->path; *c; c++) hash.state = 31 * hash.state + (uint8_t)*c;
        const uint64_t rank = cof_random_bits(&hash);
        if (rank >= best) chosen = link;
        if (rank >= best) best = rank;
    }
    return chosen;
}

/* Writes the entry again with another shape or type, repeating its content as far as it goes. */
static void recast(cof_archive *fit, const cof_entry *entry, cof_shape shape, bool as_text)
{
    COF_SCRATCH(scratch, &context);
    const long count = cof_shape_count(shape), had = cof_shape_count(entry->shape);
    double *numbers = cof_doubles(&scratch, count);
    const char **texts = COF_NEW(&scratch, const char *, count);
    for (long i = 0; i < count; i++) {
        numbers[i] = entry->numbers && had ? entry->numbers[i % had] : 1;
        texts[i] = cof_format(&scratch, "%s", entry->texts && had ? entry->texts[i % had] : "x");
    }
    const cof_folder root = cof_root(fit);
    const char *path = cof_format(&scratch, "%s", entry->path);
    if (as_text)
        cof_put_texts(&root, path, shape, texts);
    else
        cof_put(&root, path, shape, numbers);
}

static void set_cells(cof_entry *entry, long first, long count, uint8_t choice)
{
    static const double numbers[] = {0,    -1,    1,      2,     0.5,   7,      1e4, 3e9,
                                     1e19, 1e150, -1e300, 1e308, 1e-12, 1e-300, NAN, INFINITY};
    static const char *const texts[] = {"", "1", "a", "x.1", "\xff", "<b>%s%n", "../x"};
    for (long i = first; i < first + count; i++)
        if (entry->texts)
            entry->texts[i] = texts[choice % COF_COUNT(texts)];
        else
            entry->numbers[i] = numbers[choice % COF_COUNT(numbers)];
}

static void edit_entry(cof_archive *fit, const uint8_t edit[EDIT_BYTES])
{
    enum { ONE_CELL, ALL_CELLS, RESIZE, RERANK, RETYPE, REMOVE, KINDS };
    cof_entry **link = choose_entry(fit, edit[1] | (uint64_t)edit[2] << 8), *entry = *link;
    const long count = cof_shape_count(entry->shape), kind = edit[0] % KINDS;
    cof_shape shape = entry->shape;
    if (kind == ONE_CELL && count > 0) set_cells(entry, edit[3] % count, 1, edit[4]);
    if (kind == ALL_CELLS) set_cells(entry, 0, count, edit[4]);
    if (kind == RESIZE && shape.rank > 0) shape.size[edit[3] % shape.rank] = edit[4] % 16;
    if (kind == RERANK) shape = (cof_shape){edit[3] % 4, {edit[4] % 16, edit[4] / 16, 2}};
    if (kind >= RESIZE && kind <= RETYPE)
        recast(fit, entry, shape, (entry->texts != NULL) != (kind == RETYPE));
    if (kind != REMOVE) return;
    *link = entry->next;
    entry->next = NULL;
    cof_archive_free(&(cof_archive){.entries = entry});
}

/* Saves the fit, changes a byte or cuts the file short, and reads it back. */
static cof_status pass_through_file(cof_archive *fit, const uint8_t *edit)
{
    const char *path = fuzz_scratch_path("fit.h5");
    unlink(path);
    COF_TRY(cof_store_write(fit, path));
    FILE *file = fopen(path, "r+b");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    const long at = (edit[1] | edit[2] << 8 | edit[3] << 16) % ftell(file);
    if (edit[0] % 8 == 0)
        REQUIRE(ftruncate(fileno(file), at) == 0);
    else
        REQUIRE(fseek(file, at, SEEK_SET) == 0 && fputc(edit[4], file) != EOF);
    fclose(file);
    cof_archive_free(fit);
    return cof_store_read(path, fit);
}

static cof_status ask(cof_arena *arena, const cof_fit *fit, cof_tables given, uint8_t verb)
{
    enum { SUMMARY, REPORT, EXPORT, EMBED, PREDICT, IMPUTE, SCORE, SAMPLE, SELECT, VERBS };
    const long target = verb / VERBS % 2;
    cof_data data;
    cof_table mean, sd;
    cof_tables means, sds;
    if (verb % VERBS >= EMBED) COF_TRY(cof_data_code(arena, &fit->coding, &given, false, &data));
    switch (verb % VERBS) {
    case SUMMARY: return cof_summary_store(fit);
    case REPORT: return cof_report_write(fit, COF_DEFAULT_THRESHOLD, given.tables, "/dev/null");
    case EXPORT: return cof_export(fit, COF_DEFAULT_THRESHOLD, given.tables, fuzz_scratch_path(""));
    case EMBED: return cof_embed(arena, fit, &data, &mean, &sd);
    case PREDICT:
        return cof_predict(arena, fit, &data, &(cof_question){target, true, verb > 127 ? 2 : 0, 0},
                           &(cof_prediction){0});
    case IMPUTE: return cof_impute(arena, fit, &data, &means, &sds);
    case SCORE: return cof_score_rows(arena, fit, &data, target - 1, &(cof_score){0});
    case SAMPLE: return cof_sample(arena, fit, &(cof_sampling){ROWS, .inputs = &data}, &means);
    default: return cof_select(arena, fit, 0, 1, 0, &(cof_selection){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2) return 0;
    const long m = bytes[0] % MODELS;
    if (!sound[m].entries) train(m);
    COF_ARCHIVE(archive, &context);
    COF_SCRATCH(arena, &context);
    const cof_folder from = cof_root(&sound[m]), to = cof_root(&archive);
    cof_copy_folder(&from, &to);
    cof_status status = COF_OK;
    *context.error = '\0';
    const long edits = cof_min((long)(size - 2) / EDIT_BYTES, MOST_EDITS);
    for (long i = 0; i < edits && status == COF_OK; i++) {
        const uint8_t *edit = bytes + 2 + i * EDIT_BYTES;
        if (edit[0] >= 0xf0)
            status = pass_through_file(&archive, edit);
        else
            edit_entry(&archive, edit);
    }
    cof_fit fit;
    if (status == COF_OK) status = cof_fit_open(&arena, models[m], &archive, &fit);
    if (status == COF_OK) status = ask(&arena, &fit, tables[m], bytes[1]);
    REQUIRE(status == COF_OK || *context.error);
    return 0;
}
