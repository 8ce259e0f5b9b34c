#include "runtime/infer/decode.h"

#include "runtime/base/vector.h"
#include "runtime/data/layout.h"

#include <math.h>

/* Where a table column's values come from. */
typedef struct {
    const cof_outcome *outcome;       /* NULL if the column is left out */
    long first, D;                    /* among its node's columns; `first` is -1 for a constant */
    long place;                       /* in the result */
    const cof_likelihood *likelihood; /* NULL for a class */
} origin;

static cof_status trace_columns(cof_arena *arena, const cof_fit *fit, const cof_decoding *decoding,
                                origin *origins, long *width)
{
    const cof_slot_coding *coding = &fit->coding.of[decoding->view];
    cof_division division;
    COF_TRY(cof_divide_columns(arena, &fit->model->slots[decoding->view], coding->columns,
                               coding->column_names, &division));
    for (long s = 0; s < fit->model->node_count; s++) {
        const long cut = fit->model->nodes[s].cut;
        if (fit->model->nodes[s].view != decoding->view || !decoding->of[s].mean) continue;
        const cof_layout *layout = &coding->layouts[cut];
        const cof_likelihood *likelihood = &fit->maps[s]->likelihood;
        for (long i = division.start[cut]; i < division.start[cut + 1]; i++)
            origins[division.columns[i]] =
                (origin){&decoding->of[s], -1, layout->width, 0, likelihood};
        for (long d = layout->width - 1; d >= 0; d--) origins[layout->column[d]].first = d;
    }
    *width = 0;
    for (long c = 0; c < coding->columns; c++) {
        origins[c].place = *width;
        if (origins[c].outcome)
            *width += 1 + (decoding->probabilities ? coding->levels[c].count : 0);
    }
    return COF_OK;
}

static cof_status name_columns(cof_arena *arena, const cof_slot_coding *coding,
                               const origin *origins, bool probabilities, cof_table *table)
{
    long labels = 0;
    for (long c = 0; c < coding->columns; c++)
        labels += origins[c].outcome && coding->levels[c].count > 0;
    if (labels) table->levels = COF_NEW(arena, cof_levels, table->columns);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < coding->columns; c++) {
        if (!origins[c].outcome) continue;
        const cof_levels *levels = &coding->levels[c];
        const char **names = table->column_names + origins[c].place;
        names[0] = coding->column_names[c];
        if (labels) table->levels[origins[c].place] = *levels;
        for (long l = 0; probabilities && l < levels->count; l++)
            names[1 + l] = labels == 1 ? cof_format(arena, "p.%s", levels->names[l])
                                       : cof_format(arena, "p.%s.%s", names[0], levels->names[l]);
    }
    return cof_arena_status(arena);
}

/* Indicators that were modelled as normal have means that are only nearly probabilities. */
static void decode_label(long levels, const double *means, bool probabilities, double *mean,
                         double *sd)
{
    long best = 0;
    double total = 0;
    for (long l = 0; l < levels; l++) {
        if (means[l] > means[best]) best = l;
        total += fmax(0, means[l]);
    }
    mean[0] = (double)best;
    for (long l = 0; l < levels; l++) {
        const double p = total > 0 ? fmax(0, means[l]) / total : 1 / (double)levels;
        if (probabilities) mean[1 + l] = p;
        if (probabilities && sd) sd[1 + l] = sqrt(p * (1 - p));
        if (l == best && sd) sd[0] = sqrt(p * (1 - p));
    }
}

/* A cell with no variance was observed or drawn, unless probabilities are asked of it. */
static void decode_rating(const origin *from, long levels, long at, const cof_decoding *decoding,
                          double *mean, double *sd)
{
    const double rank = from->outcome->mean[at];
    const double variance = from->outcome->variance ? from->outcome->variance[at] : 0;
    double probability[COF_MAX_RATINGS];
    if (variance == 0 && !decoding->probabilities) {
        *mean = round(rank * (double)(levels - 1));
        return;
    }
    from->likelihood->family->probabilities(from->likelihood, from->first, rank, variance,
                                            probability);
    decode_label(levels, probability, decoding->probabilities, mean, sd);
    double below = 0;
    for (long l = 0; l < levels && below < decoding->quantile; l++) {
        *mean = (double)l;
        below += probability[l];
    }
    if (sd) *sd = (double)(levels - 1) * sqrt(variance);
}

static void decode_row(const cof_slot_coding *coding, const origin *origins,
                       const cof_decoding *decoding, long n, double *mean, double *sd)
{
    static const double certain = 1;
    for (long c = 0; c < coding->columns; c++) {
        const origin *from = &origins[c];
        if (!from->outcome) continue;
        const long at = n * from->D + from->first, levels = coding->levels[c].count;
        if (from->likelihood && from->likelihood->family->probabilities && from->first >= 0) {
            decode_rating(from, levels, at, decoding, mean + from->place,
                          sd ? sd + from->place : NULL);
        } else if (levels > 0) {
            decode_label(from->first < 0 ? 1 : levels,
                         from->first < 0 ? &certain : from->outcome->mean + at,
                         decoding->probabilities, mean + from->place, sd ? sd + from->place : NULL);
        } else if (from->first < 0) {
            mean[from->place] = coding->center[c];
        } else {
            const double *variance = from->outcome->variance;
            double value = from->outcome->mean[at];
            if (decoding->quantile > 0 && from->likelihood && variance && variance[at] > 0)
                value = cof_likelihood_quantile(from->likelihood, from->first, value, variance[at],
                                                decoding->quantile);
            mean[from->place] = coding->center[c] + coding->scale[c] * value;
            if (sd && variance) sd[from->place] = coding->scale[c] * sqrt(variance[at]);
        }
    }
}

static cof_status decode(cof_arena *arena, const cof_fit *fit, const cof_decoding *decoding,
                         const origin *origins, long width, cof_table *mean, cof_table *sd)
{
    const cof_slot_coding *coding = &fit->coding.of[decoding->view];
    const char *name = fit->model->slots[decoding->view].name;
    COF_TRY(cof_table_new(arena, name, decoding->rows, decoding->ids, width, mean));
    COF_TRY(name_columns(arena, coding, origins, decoding->probabilities, mean));
    if (sd) {
        COF_TRY(cof_table_new(arena, name, decoding->rows, decoding->ids, width, sd));
        sd->column_names = mean->column_names;
    }
    for (long n = 0; n < decoding->rows; n++)
        decode_row(coding, origins, decoding, n, mean->values + n * width,
                   sd ? sd->values + n * width : NULL);
    return COF_OK;
}

cof_status cof_decode_view(cof_arena *arena, const cof_fit *fit, const cof_decoding *decoding,
                           cof_table *mean, cof_table *sd)
{
    COF_SCRATCH(scratch, fit->context);
    origin *origins = COF_NEW(&scratch, origin, fit->coding.of[decoding->view].columns);
    long width = 0;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(trace_columns(&scratch, fit, decoding, origins, &width));
    return decode(arena, fit, decoding, origins, width, mean, sd);
}

cof_status cof_decode_classes(cof_arena *arena, const cof_fit *fit, long input,
                              const cof_data *data, const double *probability, cof_table *mean,
                              cof_table *sd)
{
    COF_SCRATCH(scratch, fit->context);
    const long C = fit->coding.of[input].levels[0].count;
    origin *origins = COF_NEW(&scratch, origin, fit->coding.of[input].columns);
    COF_TRY(cof_arena_status(&scratch));
    const cof_outcome outcome = {.mean = (double *)probability};
    const cof_decoding decoding = {input, data->rows, data->ids, NULL, true, 0};
    origins[0] = (origin){.outcome = &outcome, .D = C};
    return decode(arena, fit, &decoding, origins, 1 + C, mean, sd);
}

cof_status cof_latent_table(cof_arena *arena, const cof_fit *fit, long rows, const char **ids,
                            double *values, cof_table *table)
{
    const long Q = fit->model->dimension_count;
    COF_TRY(cof_table_new(arena, "latent", 0, ids, Q, table));
    table->rows = rows;
    table->values = values;
    for (long q = 0; q < Q; q++) table->column_names[q] = cof_dimension_name(fit->model, arena, q);
    return cof_arena_status(arena);
}
