/* The best model is the simplest within one standard error of the top score. */
#include "driver/compare/comparison.h"

#include <math.h>

/* Any linear model is simpler than any other; among its like, one with fewer parameters is. */
typedef struct {
    bool nonlinear;
    double parameters;
} complexity;

static double columns_of(const comparison *work, const graph_model *graph, long slot)
{
    return (double)cof_tables_find(&work->tables, table_of_slot(work, graph, slot))->columns;
}

static double network_weights(const graph_network *network, double inputs, double outputs)
{
    double weights = 0;
    for (long layer = 0; layer < network->depth; layer++) {
        weights += (inputs + 1) * (double)network->widths[layer];
        inputs = (double)network->widths[layer];
    }
    return weights + inputs * outputs;
}

/* The statements about one view are taken to share its columns equally. */
static double statement_parameters(const comparison *work, const candidate *row,
                                   const graph_node *statement)
{
    const graph_model *graph = row->graph;
    const double D =
        columns_of(work, graph, statement->view) / (double)graph->slots[statement->view].cut_count;
    double K = (double)statement->dimension_count;
    if (model_grows(graph) && K > 0) K = (double)row->facts.dimensions;
    for (long i = 0; i < statement->input_count; i++)
        K += columns_of(work, graph, statement->inputs[i]);
    const double M =
        (double)(statement->inducing == ALL_ROWS ? work->training_rows : statement->inducing);
    const double map = statement->form == MAP_GP    ? K + M * (K + D)
                       : statement->form == MAP_MLP ? network_weights(&statement->network, K, D)
                                                    : K * D;
    return map + (statement->noise == NOISE_FULL        ? D * (D + 1) / 2
                  : statement->noise == NOISE_ISOTROPIC ? 1
                                                        : D);
}

/* The line-up's regressions keep every training row, so any model with latents is simpler. */
static complexity complexity_of(const comparison *work, const candidate *row)
{
    const graph_model *graph = row->graph;
    complexity total = {0};
    if (row->method != BY_MODEL) return (complexity){true, INFINITY};
    for (long i = 0; i < graph->node_count; i++) {
        const graph_node *statement = &graph->nodes[i];
        total.nonlinear |= statement->form == MAP_GP || statement->form == MAP_MLP;
        total.parameters += statement_parameters(work, row, statement);
    }
    for (const graph_latent *latent = graph->latents; latent < graph->latents + graph->latent_count;
         latent++) {
        const double size = (double)latent->size;
        if (latent->node.noise == NOISE_FULL) total.parameters += size * (size - 1) / 2;
        total.parameters += latent_time(latent) != NO_SLOT;
    }
    return total;
}

static double merit(const comparison *work, const candidate *row)
{
    return metric_rises(work->criterion) ? row->criterion : -row->criterion;
}

/* Of two that are equally simple, the one that scores better. */
static bool is_preferred(const comparison *work, const candidate *row, const candidate *other)
{
    const complexity own = complexity_of(work, row), its = complexity_of(work, other);
    if (own.nonlinear != its.nonlinear) return its.nonlinear;
    if (own.parameters != its.parameters) return own.parameters < its.parameters;
    return merit(work, row) > merit(work, other);
}

static bool is_model(const candidate *row) { return row->kind == KIND_MODEL && !row->failure; }

static bool has_latents(const candidate *row)
{
    return is_model(row) && row->graph->dimension_count > 0;
}

static bool is_of_tables(const candidate *row) { return is_model(row) && row->method == BY_MODEL; }

static bool is_near(const comparison *work, const candidate *row, const candidate *top)
{
    return merit(work, row) >=
           merit(work, top) - (isnan(top->criterion_se) ? 0 : top->criterion_se);
}

/* Both results are NULL if no row is eligible. */
static candidate *choose(const comparison *work, bool (*eligible)(const candidate *),
                         candidate **top)
{
    candidate *const end = work->candidates + work->candidate_count;
    *top = NULL;
    for (candidate *row = work->candidates; row < end; row++)
        if (eligible(row) && (!*top || merit(work, row) > merit(work, *top))) *top = row;
    candidate *best = *top;
    for (candidate *row = work->candidates; best && row < end; row++)
        if (eligible(row) && is_near(work, row, *top) && is_preferred(work, row, best)) best = row;
    return best;
}

void apply_one_se_rule(comparison *work)
{
    candidate *top = NULL, *best = choose(work, is_model, &top);
    if (!best) return;
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++)
        row->near = is_model(row) && is_near(work, row, top);
    best->best = true;
    work->top = top;
    work->best = best;
    work->host = work->stacks ? choose(work, has_latents, &top) : NULL;
    if (!work->host) work->host = choose(work, is_of_tables, &top);
}
