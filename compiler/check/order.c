/* The order of the latent blocks: each comes after its parents, and otherwise as declared. */
#include "compiler/check/checker.h"

#include <string.h>

typedef enum { UNSEEN, OPEN, PLACED } visit_state;

/* A depth-first walk from children to parents. */
typedef struct {
    checker *c;
    visit_state state[MAX_DIMENSIONS];
    long path[MAX_DIMENSIONS], depth; /* the blocks that are open */
    long order[MAX_DIMENSIONS], placed;
} walk;

/* `parent` is open, and the last block of the path depends on it. */
static void report_cycle(const walk *w, long parent)
{
    const graph_latent *latents = w->c->model->latents;
    buffer cycle = {.memory = w->c->memory};
    buffer_add(&cycle, "%s", latents[parent].name);
    long i = w->depth;
    do buffer_add(&cycle, " -> %s", latents[w->path[--i]].name);
    while (w->path[i] != parent);
    diag_error(w->c->diags, latents[w->path[w->depth - 1]].node.map_span,
               "'%s' depends on itself: %s", latents[parent].name, buffer_text(&cycle));
    diag_help(w->c->diags, "remove one of these paths; 'correlate' ties latents with no direction");
}

static void visit(walk *w, long block)
{
    const graph_model *model = w->c->model;
    const graph_node *node = &model->latents[block].node;
    if (w->state[block] == OPEN) report_cycle(w, block);
    if (w->state[block] != UNSEEN) return;
    w->state[block] = OPEN;
    w->path[w->depth++] = block;
    for (long k = 0, last = NO_LATENT; k < node->dimension_count; k++) {
        const long parent = latent_of(model, node->dimensions[k]) - model->latents;
        if (parent != last) visit(w, parent);
        last = parent;
    }
    w->depth--;
    w->state[block] = PLACED;
    w->order[w->placed++] = block;
}

static const walk *walk_all(checker *c)
{
    walk *w = POOL_NEW(c->memory, walk, 1);
    w->c = c;
    for (long i = 0; i < c->model->latent_count; i++) visit(w, i);
    return w;
}

void check_cycles(checker *c) { walk_all(c); }

static bool is_used(const bool *marks, const graph_latent *latent)
{
    return memchr(marks + latent->offset, true, (size_t)latent->size) != NULL;
}

static void mark_parents(const graph_node *node, bool *used)
{
    for (long k = 0; k < node->dimension_count; k++) used[node->dimensions[k]] = true;
}

/* Renumbers the dimensions that are kept, and gives how many those are. */
static long renumber(const long *moved_to, long count, long *dimensions)
{
    long kept = 0;
    for (long k = 0; k < count; k++)
        if (moved_to[dimensions[k]] != NO_LATENT) dimensions[kept++] = moved_to[dimensions[k]];
    return kept;
}

static void renumber_all(graph_model *model, const long *moved_to)
{
    for (long i = 0; i < node_total(model); i++)
        renumber(moved_to, node_at(model, i)->dimension_count, node_at(model, i)->dimensions);
    long kept = 0;
    for (long i = 0; i < model->correlate_count; i++) {
        graph_correlate each = model->correlates[i];
        each.dimension_count = renumber(moved_to, each.dimension_count, each.dimensions);
        if (each.dimension_count > 1 || each.list_count > 0) model->correlates[kept++] = each;
    }
    model->correlate_count = kept;
}

void arrange_latents(checker *c)
{
    graph_model *model = c->model;
    const long *order = walk_all(c)->order, count = model->latent_count;
    const graph_latent *declared = model->latents;
    bool used[MAX_DIMENSIONS] = {0};
    for (long s = 0; s < model->node_count; s++) mark_parents(&model->nodes[s], used);
    for (long i = count - 1; i >= 0; i--)
        if (is_used(used, &declared[order[i]])) mark_parents(&declared[order[i]].node, used);

    long moved_to[MAX_DIMENSIONS];
    for (long q = 0; q < MAX_DIMENSIONS; q++) moved_to[q] = NO_LATENT;
    model->latents = POOL_NEW(c->memory, graph_latent, count);
    model->latent_count = model->dimension_count = 0;
    for (long i = 0; i < count; i++) {
        graph_latent latent = declared[order[i]];
        if (!is_used(used, &latent)) continue;
        const bool *idle = memchr(used + latent.offset, false, (size_t)latent.size);
        if (idle)
            diag_warning(c->diags, latent.span, "%s[%ld] is unused: no view depends on it",
                         latent.name, idle - used - latent.offset + 1);
        for (long q = 0; q < latent.size; q++)
            moved_to[latent.offset + q] = model->dimension_count++;
        latent.offset = moved_to[latent.offset];
        latent.node.latent = model->latent_count;
        model->latents[model->latent_count++] = latent;
    }
    renumber_all(model, moved_to);
}
