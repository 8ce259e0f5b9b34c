/* The best model is the simplest within one standard error of the top score. */
#include "compiler/words.h"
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
static double statement_parameters(const comparison *work, const graph_model *graph,
                                   const graph_node *statement)
{
    const double D =
        columns_of(work, graph, statement->view) / (double)graph->slots[statement->view].cut_count;
    double K = (double)statement->dimension_count;
    for (long i = 0; i < statement->input_count; i++)
        K += columns_of(work, graph, statement->inputs[i]);
    const double M =
        (double)(statement->inducing == ALL_ROWS ? work->training_rows : statement->inducing);
    const double map = statement->form == MAP_GP    ? K + M * (K + D)
                       : statement->form == MAP_MLP ? network_weights(&statement->network, K, D)
                                                    : K * D;
    if (!word_has_option(statement->distribution, "noise")) return map;
    return map + (statement->noise == NOISE_FULL       ? D * (D + 1) / 2
                  : statement->noise == NOISE_DIAGONAL ? D
                                                       : 1);
}

static complexity complexity_of(const comparison *work, const graph_model *graph)
{
    complexity total = {0};
    for (long i = 0; i < graph->node_count; i++) {
        const graph_node *statement = &graph->nodes[i];
        total.nonlinear |= statement->form == MAP_GP || statement->form == MAP_MLP;
        total.parameters += statement_parameters(work, graph, statement);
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
    const complexity own = complexity_of(work, row->graph), its = complexity_of(work, other->graph);
    if (own.nonlinear != its.nonlinear) return its.nonlinear;
    if (own.parameters != its.parameters) return own.parameters < its.parameters;
    return merit(work, row) > merit(work, other);
}

void apply_one_se_rule(comparison *work)
{
    candidate *const end = work->candidates + work->candidate_count;
    candidate *top = NULL;
    for (candidate *row = work->candidates; row < end; row++)
        if (row->kind == KIND_MODEL && !row->failure &&
            (!top || merit(work, row) > merit(work, top)))
            top = row;
    if (!top) return;

    const double enough = merit(work, top) - (isnan(top->criterion_se) ? 0 : top->criterion_se);
    candidate *best = top;
    for (candidate *row = work->candidates; row < end; row++) {
        row->near = row->kind == KIND_MODEL && !row->failure && merit(work, row) >= enough;
        if (row->near && is_preferred(work, row, best)) best = row;
    }
    best->best = true;
    work->top = top;
    work->best = best;
}
