#include "runtime/data/blocks.h"

#include "runtime/base/vector.h"
#include "runtime/io/formats.h"
#include "runtime/io/index.h"
#include "runtime/io/stored.h"

enum { BLOCK_CELLS = 1 << 21 }; /* 16 MiB */

static bool has_cut_of(const cof_slot *slot, cof_content content)
{
    for (long i = 0; i < slot->cut_count; i++)
        if (slot->cuts[i].content == content) return true;
    return false;
}

bool cof_slot_may_stay(const cof_slot *slot)
{
    return !slot->is_input && !has_cut_of(slot, COF_LABELS) && !has_cut_of(slot, COF_RATINGS);
}

bool cof_slot_holds_counts(const cof_slot *slot) { return has_cut_of(slot, COF_COUNTS); }

/* Stands before a context's listener, and passes on each message once. */
typedef struct {
    void (*listen)(void *listener, cof_severity severity, const char *text);
    void *listener;
    cof_index told;
} filter;

static void tell_once(void *closure, cof_severity severity, const char *text)
{
    filter *self = closure;
    if (!self->listen || cof_index_find(&self->told, text) >= 0) return;
    self->listen(self->listener, severity, text);
    const char *kept = cof_format(self->told.arena, "%s", text);
    if (kept) cof_index_add(&self->told, kept);
}

typedef struct {
    const cof_tables *tables;
    cof_block_job *job;
    void *closure;
    long count;
} asking;

static cof_status answer_block(const asking *self, cof_arena *arena, long first, long rows,
                               cof_table *answers)
{
    const long *listed = cof_row_range(arena, first, rows);
    cof_tables block;
    COF_TRY(cof_arena_status(arena));
    for (const cof_table *t = self->tables->tables; t < self->tables->tables + self->tables->count;
         t++)
        if (t->stored)
            COF_TRY(cof_check_size(arena->context, t->source, (double)rows, (double)t->columns, 1));
    COF_TRY(cof_tables_subset(arena, self->tables, rows, listed, &block));
    return self->job(self->closure, arena, &block, answers);
}

/* The first block's answers lend their names and levels to the whole. */
static cof_status answer_blocks(const asking *self, cof_arena *arena, long size, cof_table *answers)
{
    const long N = self->tables->rows;
    COF_TRY(answer_block(self, arena, 0, size, answers));
    for (cof_table *whole = answers; size < N && whole < answers + self->count; whole++) {
        if (!whole->values) continue;
        COF_TRY(cof_memory_check(arena->context,
                                 (double)N * (double)whole->columns * sizeof(double),
                                 "the answer for %ld rows of '%s'", N, whole->name));
        double *values = cof_doubles(arena, N * whole->columns);
        COF_TRY(cof_arena_status(arena));
        cof_copy(size * whole->columns, whole->values, values);
        whole->rows = N, whole->ids = self->tables->ids, whole->values = values;
    }
    for (long first = size; first < N; first += size) {
        COF_SCRATCH(scratch, arena->context);
        cof_table *parts = COF_NEW(&scratch, cof_table, self->count);
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(answer_block(self, &scratch, first, cof_min(size, N - first), parts));
        for (long i = 0; i < self->count; i++)
            if (answers[i].values)
                cof_copy(parts[i].rows * parts[i].columns, parts[i].values,
                         answers[i].values + first * parts[i].columns);
    }
    return COF_OK;
}

cof_status cof_answer_in_blocks(cof_arena *arena, cof_tables *tables, bool separable,
                                cof_block_job *job, void *closure, long count, cof_table *answers)
{
    long stored = 0;
    for (long i = 0; i < count; i++) answers[i] = (cof_table){0};
    for (long i = 0; i < tables->count; i++)
        if (tables->tables[i].stored) stored += tables->tables[i].columns;
    if (stored == 0) return job(closure, arena, tables, answers);

    cof_context *context = arena->context;
    COF_SCRATCH(scratch, context);
    filter once = {context->listen, context->listener, {.arena = &scratch}};
    context->listen = tell_once, context->listener = &once;
    const long size = separable ? cof_min(BLOCK_CELLS / stored + 1, tables->rows) : tables->rows;
    const cof_status status =
        answer_blocks(&(asking){tables, job, closure, count}, arena, size, answers);
    context->listen = once.listen, context->listener = once.listener;
    return status;
}
