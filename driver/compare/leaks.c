/* Ways in which held-out rows would not be held out, and a score would flatter. Each is refused. */
#include "driver/compare/comparison.h"
#include "runtime/base/random.h"
#include "runtime/base/vector.h"
#include "runtime/io/index.h"

#include <inttypes.h>
#include <string.h>

/* Sparse columns can be equal by chance, but hardly in this many cells that stand out. */
enum { TELLING_CELLS = 10 };

/* Other training rows that a test row is held against, to learn how often rows agree by chance. */
enum { STRANGERS = 50 };
static const double BEYOND_CHANCE = 1e-3;

/* Whether column c of one table is a copy of column d of the other, on the training rows. */
static bool is_copy(long N, const cof_table *one, long c, const cof_table *other, long d)
{
    double commonest = NAN;
    long lead = 0, telling = 0;
    for (long n = 0; n < N; n++) {
        const double x = one->values[n * one->columns + c];
        const double y = other->values[n * other->columns + d];
        if (isnan(x) || isnan(y)) continue;
        if (x != y) return false;
        if (lead == 0) commonest = x; /* Boyer and Moore's majority vote */
        lead += x == commonest ? 1 : -1;
    }
    for (long n = 0; n < N; n++) {
        const double x = one->values[n * one->columns + c];
        telling += x != commonest && x == other->values[n * other->columns + d];
    }
    return telling >= TELLING_CELLS;
}

/* The names of the columns that both tables take from one file; with `copies`, also of those that
 * are the same in two files. */
static cof_status common_columns(const comparison *work, const cof_source *file,
                                 const cof_table *table, const cof_table *other, bool copies,
                                 word_list *common)
{
    COF_SCRATCH(scratch, work->call->context);
    const cof_source *its_file = cof_sources_find(&work->sources, other->name);
    const bool same = is_same_table(file, its_file);
    cof_index names = {.arena = &scratch};
    *common = (word_list){.arena = work->call->arena};
    COF_TRY(cof_index_add_all(&names, other->columns, other->column_names, NULL));
    for (long c = 0; (same || copies) && c < table->columns; c++) {
        const long d = cof_index_find(&names, table->column_names[c]);
        if (d >= 0 && (same || is_copy(work->training_rows, table, c, other, d)))
            words_add(common, table->column_names[c]);
    }
    return cof_arena_status(work->call->arena);
}

static cof_status refuse_roles(const comparison *work, const char *role, const cof_table *other,
                               const word_list *common)
{
    cof_arena *arena = work->call->arena;
    const cof_source *file = cof_sources_find(&work->sources, other->name);
    const char *advice =
        common->count == other->columns ? "give that table one role, under one name"
        : file->picks ? cof_format(arena, "pick other columns for '%s'", other->name)
                      : cof_format(arena, "leave each out, as in %s=%s:-%s", other->name,
                                   file->label, common->items[0]);
    return COF_FAIL(arena->context, "%s and the table '%s' (%s) both hold the column%s %s; %s",
                    role, other->name, file->label, common->count > 1 ? "s" : "",
                    cof_list_names(arena, common->count, common->items), advice);
}

static bool is_target(const comparison *work, const char *name)
{
    for (long t = 0; t < work->target_count; t++)
        if (strcmp(work->targets[t].name, name) == 0) return true;
    return false;
}

cof_status check_targets_are_unseen(const comparison *work)
{
    const cof_table *first = work->tables.tables, *end = first + work->tables.count;
    for (const cof_table *table = first; table < end; table++)
        for (const cof_table *other = first; is_target(work, table->name) && other < end; other++) {
            if (other == table || !role_of(work, other->name)) continue;
            const cof_source *file = cof_sources_find(&work->sources, table->name);
            word_list common;
            COF_TRY(common_columns(work, file, table, other, true, &common));
            if (common.count == 0) continue;
            return refuse_roles(work,
                                cof_format(work->call->arena,
                                           "the target would be predicted from itself: '%s' (%s)",
                                           table->name, file->label),
                                other, &common);
        }
    return COF_OK;
}

cof_status check_only_splits(const comparison *work, const char *option, const cof_source *file,
                             const cof_table *table)
{
    for (long t = 0; t < work->tables.count; t++) {
        const cof_table *other = &work->tables.tables[t];
        if (!is_target(work, other->name) && !words_have(&work->predictors, other->name)) continue;
        word_list common;
        COF_TRY(common_columns(work, file, table, other, false, &common));
        if (common.count == 0) continue;
        return refuse_roles(work,
                            cof_format(work->call->arena,
                                       "what splits the rows cannot also be %s: --%s %s",
                                       is_target(work, other->name) ? "the target" : "a predictor",
                                       option, file->label),
                            other, &common);
    }
    return COF_OK;
}

/* Whether `count` events are too many for a Poisson count with this mean. */
static bool is_beyond_chance(long count, double mean)
{
    const double m = (double)count;
    return m > mean && (mean == 0 || m * log(mean) - mean - lgamma(m + 1) < log(BEYOND_CHANCE));
}

/* Whether two rows have a cell of a target in common, and differ in no cell that both have. */
static bool rows_agree(const comparison *work, long n, long m)
{
    bool answered = false;
    for (long t = 0; t < work->tables.count; t++) {
        const cof_table *table = &work->tables.tables[t];
        const double *x = table->values + n * table->columns;
        const double *y = table->values + m * table->columns;
        bool met = false;
        for (long c = 0; c < table->columns; c++) {
            if (isnan(x[c]) || isnan(y[c])) continue;
            if ((float)x[c] != (float)y[c]) return false;
            met = true;
        }
        answered |= met && is_target(work, table->name);
    }
    return answered;
}

/* Test rows that repeat training rows, and how many would by chance. */
typedef struct {
    long count;
    double expected;
    long test_row, training_row; /* an example */
} repeats;

/* Equal ids alone prove nothing, since both files may count from 1. */
static cof_status repeats_by_id(const comparison *work, repeats *found)
{
    COF_SCRATCH(scratch, work->call->context);
    const long N = work->training_rows, strangers = cof_min(STRANGERS, N - 1);
    cof_index ids = {.arena = &scratch};
    COF_TRY(cof_index_add_all(&ids, N, work->tables.ids, NULL));
    for (long n = N; n < work->tables.rows; n++) {
        const long m = cof_index_find(&ids, work->tables.ids[n]);
        if (m < 0) continue;
        for (long i = 1; i <= strangers; i++)
            found->expected +=
                rows_agree(work, n, (m + i * N / (strangers + 1)) % N) / (double)strangers;
        if (rows_agree(work, n, m) && found->count++ == 0) {
            found->test_row = n;
            found->training_row = m;
        }
    }
    return COF_OK;
}

/* hash [rows] of each row's cells, over the targets' and predictors' columns that the test has. */
static void hash_rows(const comparison *work, uint64_t *hash)
{
    for (long t = 0; t < work->tables.count; t++) {
        const cof_table *table = &work->tables.tables[t];
        if (!is_target(work, table->name) && !words_have(&work->predictors, table->name)) continue;
        for (long c = 0; c < table->columns; c++) {
            long tested = work->training_rows;
            while (tested < table->rows && isnan(table->values[tested * table->columns + c]))
                tested++;
            for (long n = 0; tested < table->rows && n < table->rows; n++) {
                const float cell = (float)table->values[n * table->columns + c] + 0.0F;
                uint32_t bits = UINT32_MAX;
                if (!isnan(cell)) memcpy(&bits, &cell, sizeof bits);
                hash[n] = cof_random_bits(&(cof_random){hash[n] ^ bits});
            }
        }
    }
}

/* A new row is as likely to repeat a training row as one of those is to repeat another (Good 1953).
 * One more is counted, as a few real tables hold a row twice. */
static cof_status repeats_by_value(const comparison *work, repeats *found)
{
    COF_SCRATCH(scratch, work->call->context);
    const long N = work->training_rows, rows = work->tables.rows;
    uint64_t *hash = COF_NEW(&scratch, uint64_t, rows);
    long *first = COF_NEW(&scratch, long, N), *copies = COF_NEW(&scratch, long, N), lone = 0;
    cof_index kinds = {.arena = &scratch};
    COF_TRY(cof_arena_status(&scratch));
    hash_rows(work, hash);
    for (long n = 0; n < rows; n++) {
        const char *key = cof_format(&scratch, "%" PRIx64, hash[n]);
        COF_TRY(cof_arena_status(&scratch));
        const long kind = n < N ? cof_index_add(&kinds, key) : cof_index_find(&kinds, key);
        if (kind < 0) continue;
        if (n < N && copies[kind]++ == 0) first[kind] = n;
        if (n >= N && found->count++ == 0) {
            found->test_row = n;
            found->training_row = first[kind];
        }
    }
    for (long kind = 0; kind < kinds.count; kind++) lone += copies[kind] == 1;
    found->expected = (double)(rows - N) * (double)(N - lone + 1) / (double)(N + 1);
    return cof_arena_status(&scratch);
}

cof_status check_test_rows_are_new(const comparison *work)
{
    const long T = work->tables.rows - work->training_rows;
    repeats by_id = {0}, by_value = {0};
    COF_TRY(repeats_by_id(work, &by_id));
    COF_TRY(repeats_by_value(work, &by_value));
    const repeats *found = is_beyond_chance(by_id.count, by_id.expected) ? &by_id : &by_value;
    if (found->count == 0) return COF_OK;
    const char *fault = cof_format(
        work->call->arena,
        "the test rows overlap the training rows: %ld of the %ld repeat one, as test row "
        "'%s' does training row '%s'",
        found->count, T, work->tables.ids[found->test_row], work->tables.ids[found->training_row]);
    COF_TRY(cof_arena_status(work->call->arena));
    if (is_beyond_chance(found->count, found->expected))
        return COF_FAIL(work->call->context,
                        "%s; remove them from one side, or leave out --test to cross-validate",
                        fault);
    if (found->expected * (double)(work->training_rows + 1) < 1.5 * (double)T)
        cof_warn(work->call->context, "%s; no two training rows are alike, so look for a copy",
                 fault);
    return COF_OK;
}

cof_status check_groups_are_whole(const comparison *work)
{
    COF_SCRATCH(scratch, work->call->context);
    const long *group = work->order.group, *fold = work->split.fold;
    long *member = COF_NEW(&scratch, long, work->tables.rows);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; group && n < work->tables.rows; n++)
        if (group[n] >= 0) member[group[n]] = n;
    for (long n = 0; group && n < work->tables.rows; n++)
        if (group[n] >= 0 && fold[n] != fold[member[group[n]]])
            return COF_FAIL(work->call->context,
                            "--folds parts rows '%s' and '%s', which --group keeps together; "
                            "correct the folds, or give --folds a number",
                            work->tables.ids[n], work->tables.ids[member[group[n]]]);
    return COF_OK;
}
