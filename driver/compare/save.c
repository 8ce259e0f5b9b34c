/* --save. Trials are processes of their own, so each leaves what it trained in a private folder,
 * from which the members that earned a weight are gathered. */
#include "driver/compare/comparison.h"
#include "runtime/io/store/store.h"
#include "runtime/report/report.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

cof_status prepare_saving(comparison *work)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = P_tmpdir;
    char *folder = cof_format(work->call->arena, "%s/cofactor-XXXXXX", parent);
    COF_TRY(cof_arena_status(work->call->arena));
    if (!mkdtemp(folder))
        return COF_FAIL(work->call->context,
                        "cannot make a folder in %s: %s; set TMPDIR to another place", parent,
                        strerror(errno));
    work->folder = folder;
    return COF_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about;
    (void)kind;
    (void)place;
    return remove(path);
}

void finish_saving(comparison *work)
{
    if (work->folder) nftw(work->folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    work->folder = NULL;
}

static void free_archive(void *archive) { cof_archive_free(archive); }

static cof_status read_member(cof_arena *arena, const comparison *work, const candidate *row,
                              cof_member *member)
{
    cof_archive *archive = cof_allocate_owner(arena, sizeof *archive, free_archive);
    const char *path = kept_path(arena, work, row);
    COF_TRY(cof_arena_status(arena));
    archive->context = arena->context;
    COF_TRY(cof_store_read(path, archive));
    COF_TRY(cof_member_get(archive, cof_indicator_width(&work->targets[0].truth), member));
    member->weight = row->weight;
    member->score = row->criterion;
    return COF_OK;
}

/* A map of inputs keeps them for a sample of the rows, and a GP of them for all. */
static bool holds_rows(const graph_model *graph)
{
    for (long i = 0; graph && i < graph->node_count; i++)
        if (graph->nodes[i].input_count > 0) return true;
    for (long i = 0; graph && i < graph->latent_count; i++)
        if (graph->latents[i].encoder && graph->latents[i].encoder->form == ENCODER_KERNEL_MAP)
            return true;
    return false;
}

static cof_status list_tables(cof_arena *arena, const comparison *work, cof_stack *stack)
{
    stack->tables.tables = COF_NEW(arena, cof_table, work->tables.count);
    stack->inputs.names = COF_NEW(arena, const char *, work->tables.count);
    COF_TRY(cof_arena_status(arena));
    for (const cof_table *table = work->tables.tables;
         table < work->tables.tables + work->tables.count; table++) {
        const char *role = role_of(work, table->name);
        if (strcmp(table->name, stack->target.name) == 0 || !role) continue;
        stack->tables.tables[stack->tables.count++] = *table;
        if (strcmp(role, "input") == 0) stack->inputs.names[stack->inputs.count++] = table->name;
    }
    return COF_OK;
}

static cof_status add_stack_to(cof_arena *arena, const comparison *work, bool rows_are_held,
                               cof_archive *archive)
{
    cof_stack stack = {.target = work->targets[0].truth,
                       .predictors = predictor_names(work),
                       .members = COF_NEW(arena, cof_member, work->candidate_count),
                       .calibration = work->calibration,
                       .host = work->host->name,
                       .metric = work->criterion.name,
                       .score = work->stack->criterion,
                       .score_se = work->stack->criterion_se,
                       .holds_rows = rows_are_held};
    COF_TRY(list_tables(arena, work, &stack));
    for (const candidate *row = work->candidates; row < work->stack; row++)
        if (row->weight > 0)
            COF_TRY(read_member(arena, work, row, &stack.members[stack.member_count++]));
    COF_TRY(cof_stack_put(&stack, archive));

    const cof_model *model = NULL;
    cof_fit fit;
    COF_TRY(toolchain_load(arena->context, work->host->module, &model));
    COF_TRY(cof_fit_open(arena, model, archive, &fit));
    return cof_summary_store(&fit);
}

cof_status save_fit(const comparison *work)
{
    cof_context *context = work->call->context;
    const char *path = cof_argument(&work->call->arguments, "save");
    if (!work->host)
        return COF_FAIL(context, "%s is not written: every model with latents failed", path);
    COF_SCRATCH(scratch, context);
    COF_ARCHIVE(archive, context);
    word_list holders = {.arena = &scratch};
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++)
        if ((row == work->host || row->weight > 0) && holds_rows(row->graph))
            words_add(&holders, row->name);
    cof_member host;
    COF_TRY(read_member(&scratch, work, work->host, &host));
    COF_TRY(cof_member_copy_fit(&host, &archive));
    if (work->stack) COF_TRY(add_stack_to(&scratch, work, holders.count > 0, &archive));
    COF_TRY(cof_store_write(&archive, path));
    if (work->stack)
        cof_note(context, "wrote %s: the stack predicts '%s', and %s answers all else", path,
                 work->targets[0].name, work->host->name);
    else
        cof_note(context, "wrote %s: the fit of %s", path, work->host->name);
    if (holders.count > 0)
        cof_warn(context, "%s holds training rows, for %s; share it only as you would the data",
                 path, words_join(&holders, ", "));
    return cof_arena_status(&scratch);
}
