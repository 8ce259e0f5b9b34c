#include "runtime/align/align.h"

#include "runtime/align/assignment.h"
#include "runtime/align/calibration.h"
#include "runtime/align/geometry.h"
#include "runtime/align/ratios.h"
#include "runtime/align/sampler.h"
#include "runtime/align/search.h"
#include "runtime/analyse/structure.h"
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/run.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_SEARCHES = 2 * COF_GEOMETRIES,
    MANY_ROWS = 1500,
    MOST_ROUNDS = 4,
    SCALINGS = 50,
    SWEEPS = 1500
};

/* The models that score rows are quick ones. */
enum { MOST_TRAINING_ROWS = 1000, FEWEST_PAIRS = 8, ITERATIONS = 150 };

/* Searches that were wrong reached a sharpness of 0.7 at most. Those within MARGIN of the best are
 * pooled. Rounds end when one gains less than GAIN. */
static const double DECISIVE = 0.85, MARGIN = 0.1, GAIN = 0.02;

/* Couplings that differed only in detail had a concordance above this, and those that exchanged two
 * clusters less. */
static const double CONCORDANT = 0.75;
enum { ROWS_TO_DECIDE = 200, EARLY_STEP = 4 };

static const double DOUBT = 0.03; /* under `suspect`; as much again for swaps */

typedef struct {
    const cof_unpaired *tables;
    const cof_align_options *options;
    cof_context *context;
    cof_view_features features[2];
    cof_matching matching;
    cof_random random;
    long *partner; /* [A] the pairs that the model learns from next */
    double trust;  /* that the views were laid on each other the right way round */
} job;

static bool uses(const cof_model *model, long view, const cof_latent *latent, long q)
{
    for (const cof_node_spec *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (long k = 0; node->view == view && k < node->dimension_count; k++) {
            const long own = node->dimensions[k];
            if (own == q ||
                (latent->prior == COF_PRIOR_CORRELATED && cof_latent_of(model, own) == latent))
                return true;
        }
    return false;
}

cof_status cof_align_check_model(cof_context *context, const cof_model *model)
{
    const long V = cof_view_count(model);
    if (V != 2)
        return COF_FAIL(context, "align matches the rows of two views, and '%s' has %ld here; %s",
                        model->name, V,
                        V < 2 ? "give two tables, and a model with two views"
                              : "give two tables, or pick them with --views A,B");
    for (const cof_node_spec *node = model->nodes; node < model->nodes + model->node_count; node++)
        if (!node->map || !node->map->open)
            return COF_FAIL(
                context,
                "'%s' gives view '%s' no density, so it cannot say which rows go together; "
                "give it a distribution, as in normal(linear(x))",
                model->name, model->slots[node->view].name);
    for (long q = 0; q < model->dimension_count; q++)
        if (uses(model, 0, cof_latent_of(model, q), q) &&
            uses(model, 1, cof_latent_of(model, q), q))
            return COF_OK;
    return COF_FAIL(context,
                    "views '%s' and '%s' of '%s' share no latent, so neither tells of the other's "
                    "rows; give both maps the same latent",
                    model->slots[0].name, model->slots[1].name, model->name);
}

static bool is_curved(const cof_model *model)
{
    for (const cof_node_spec *node = model->nodes; node < model->nodes + model->node_count; node++)
        if (node->map->accuracy == COF_ESTIMATE && node->dimension_count > 0) return true;
    return false;
}

/* With many known pairs, the model can start from those. */
static long count_searches(const cof_unpaired *tables)
{
    if (tables->known_count >= 30 && 2 * tables->known_count >= tables->rows[0]) return 0;
    if (tables->known_count == tables->rows[0]) return 0;
    return tables->rows[0] * tables->rows[1] > (long)MANY_ROWS * MANY_ROWS ? COF_GEOMETRIES
                                                                           : MOST_SEARCHES;
}

static cof_status check_size(cof_context *context, const cof_unpaired *tables, bool suspect)
{
    const long A = tables->rows[0], B = tables->rows[1];
    const char *shorter = tables->of[tables->slot[0]].source,
               *longer = tables->of[tables->slot[1]].source;
    if (B > COF_MOST_ALIGNED_ROWS)
        return COF_FAIL(context,
                        "%s has %ld rows, and align takes at most %d a view; align them in "
                        "parts, such as batches",
                        longer, B, COF_MOST_ALIGNED_ROWS);
    if (A < COF_FEWEST_ALIGNED_ROWS)
        return COF_FAIL(context, "%s has %ld rows, and align needs %d to learn from", shorter, A,
                        COF_FEWEST_ALIGNED_ROWS);
    if (suspect && tables->known_count == 0)
        return COF_FAIL(context,
                        "%s and %s have no id in common, so there are no pairs to suspect; "
                        "leave out --suspect",
                        shorter, longer);
    if (!suspect && tables->known_count == A)
        return COF_FAIL(
            context,
            "every id of %s is in %s too, so its rows are paired already; add "
            "--suspect to check those pairs or, if the ids mean nothing, drop them with FILE:-id",
            shorter, longer);
    /* A step of a search was seen to take 20 ns a cell, and a round about as long as 20 steps. */
    const double cells = (double)A * (double)B, bytes = 8 * cells + 2e4 * (double)(A + B);
    const double seconds =
        2e-8 * cells * (double)(count_searches(tables) * COF_SEARCH_STEPS + 20 * MOST_ROUNDS);
    COF_TRY(cof_memory_check(context, bytes, "matching %ld rows to %ld", A, B));
    cof_note(context,
             "matching %ld rows to %ld, with %ld known pair%s: about %.0f MB, and up to "
             "%.0f s beside the model's own fits",
             A, B, tables->known_count, tables->known_count == 1 ? "" : "s", ceil(bytes / 1e6),
             ceil(seconds));
    return COF_OK;
}

static void tell(const job *self, double done, const char *what, long count)
{
    char activity[64];
    snprintf(activity, sizeof activity, "%s %ld", what, count + 1);
    if (self->options->progress) self->options->progress(self->options->closure, done, activity);
}

/* What the searches found. */
typedef struct {
    long count;
    long *drawn; /* [count,A] a matching from each */
    double sharpness[MOST_SEARCHES];
    double *expected; /* [count,A,r] each row's partner at the start, in r components of its view */
    bool pooled[MOST_SEARCHES];
} findings;

/* The correlation between the partners that two starts expect. */
static double concordance(const cof_components *of, long A, const findings *found, long k, long l)
{
    const long size = A * of->count;
    const double *x = found->expected + k * size, *y = found->expected + l * size;
    double xx = 1e-100, xy = 0, yy = 1e-100;
    for (long i = 0; i < size; i++) {
        xx += of->variance[i % of->count] * x[i] * x[i];
        xy += of->variance[i % of->count] * x[i] * y[i];
        yy += of->variance[i % of->count] * y[i] * y[i];
    }
    return xy / sqrt(xx * yy);
}

/* Pools the sharpest searches: at least three, unless one is decisive. */
static void pool_sharpest(findings *found)
{
    long order[MOST_SEARCHES];
    cof_sort_order(found->count, found->sharpness, order);
    const double best = found->sharpness[order[found->count - 1]];
    for (long k = 0; k < found->count; k++)
        found->pooled[order[k]] = found->sharpness[order[k]] > best - MARGIN ||
                                  (k + 3 >= found->count && best < DECISIVE);
}

/* With no pairs to go by, searches may lay one view on the other in different ways, and a mixture
 * of those is none. Pools those that agree with the first, whose start fitted best, so that the
 * details in which they differ cancel. Returns the share of the others that agree. */
static double pool_concordant(const cof_components *of, long A, findings *found)
{
    long pooled = 0;
    for (long k = 0; k < found->count; k++)
        pooled += found->pooled[k] = k == 0 || concordance(of, A, found, 0, k) > CONCORDANT;
    return (double)(pooled - 1) / (double)cof_max(found->count - 1, 1);
}

static bool is_decisive(const job *self, double sharpness)
{
    return sharpness > DECISIVE && self->matching.A >= ROWS_TO_DECIDE;
}

/* Search k. Where rows cannot be told apart, its later steps only drift towards chance agreements.
 * With no pairs to hold it, it then gives what it had before those. */
static cof_status search_once(job *self, const cof_starts *starts, long k, long searches,
                              findings *found)
{
    cof_matching *matching = &self->matching;
    long *drawn = found->drawn + k * matching->A;
    const bool adrift = starts->ranked != NULL;
    cof_matching_reset(matching);
    COF_TRY(cof_start_matching(self->context, starts, k, &self->random));
    if (adrift) {
        const cof_components *of = starts->ranked->of[1]->from;
        cof_gemm(COF_N, COF_N, matching->A, of->count, matching->B, 1, matching->P, of->scores, 0,
                 found->expected + k * matching->A * of->count);
    }
    for (long step = 0; step < COF_SEARCH_STEPS; step++) {
        tell(self, ((double)k + (double)step / COF_SEARCH_STEPS) / (double)searches / 2, "search",
             k);
        COF_TRY(cof_search_step(self->context, self->features, step, &self->random, matching));
        if (adrift && step == EARLY_STEP)
            COF_TRY(cof_matching_sample(self->context, matching, 0, &self->random, drawn));
    }
    found->sharpness[k] = cof_matching_sharpness(matching);
    if (adrift && !is_decisive(self, found->sharpness[k])) return COF_OK;
    return cof_matching_sample(self->context, matching, 0, &self->random, drawn);
}

/* Sets each row's partner to one that a good search drew for it. */
static cof_status search(cof_arena *arena, job *self, long searches)
{
    COF_SCRATCH(scratch, self->context);
    const cof_matching *matching = &self->matching;
    const long A = matching->A;
    findings found = {.drawn = COF_NEW(&scratch, long, searches *A)};
    COF_TRY(cof_arena_status(&scratch));
    cof_starts starts;
    COF_TRY(cof_starts_open(&scratch, self->features, matching, &self->random, &starts));
    /* A regression on the plain components would blur the clusters that such a start has matched.
     */
    for (int v = 0; starts.ranked && v < 2; v++)
        COF_TRY(cof_bend_basis(arena, self->tables->rows[v], starts.ranked->of[v]->from,
                               &self->features[v]));
    if (starts.ranked)
        found.expected = cof_doubles(&scratch, searches * A * starts.ranked->of[1]->from->count);
    COF_TRY(cof_arena_status(&scratch));
    bool decided = false;
    for (; found.count < searches && !decided; found.count++) {
        COF_TRY(search_once(self, &starts, found.count, searches, &found));
        decided = is_decisive(self, found.sharpness[found.count]);
    }
    if (!decided && starts.ranked)
        self->trust = pool_concordant(starts.ranked->of[1]->from, A, &found);
    else
        pool_sharpest(&found);
    for (long i = 0, k = 0; i < A; i++) {
        do k = cof_random_below(&self->random, found.count);
        while (!found.pooled[k]);
        self->partner[i] = found.drawn[k * A + i];
    }
    return COF_OK;
}

/* Codes one view's rows, those of `fold` or all, as new rows for the fit. */
static cof_status code_rows(cof_arena *arena, const job *self, const cof_fit *fit, int v,
                            const long *fold, long chosen, cof_data *data)
{
    long *listed = COF_NEW(arena, long, self->tables->rows[v]), count = 0;
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < self->tables->rows[v]; i++)
        if (!fold || fold[i] == chosen) listed[count++] = i;
    cof_tables tables;
    const long *const rows[2] = {v == 0 ? listed : NULL, v == 1 ? listed : NULL};
    COF_TRY(cof_unpaired_join(arena, self->tables, count, rows, &tables));
    return cof_data_code(arena, &fit->coding, &tables, true, data);
}

/* Fits the model to pairs outside one fold, and scores that fold's rows. order [A] is random. */
static cof_status score_fold(const job *self, const long *order, const long *fold, long chosen)
{
    COF_SCRATCH(scratch, self->context);
    const cof_model *model = self->tables->model;
    const long A = self->matching.A;
    long *a = COF_NEW(&scratch, long, A), *b = COF_NEW(&scratch, long, A), count = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (const long *i = order; i < order + A && count < MOST_TRAINING_ROWS; i++) {
        if (fold[*i] == chosen || self->partner[*i] == COF_NONE) continue;
        a[count] = *i;
        b[count++] = self->partner[*i];
    }
    const cof_settings *given = &self->options->settings;
    const cof_settings settings = {.seed = given->seed,
                                   .restarts = 1,
                                   .optimiser = given->optimiser,
                                   .iterations =
                                       given->iterations ? given->iterations : ITERATIONS};
    COF_ARCHIVE(archive, self->context);
    cof_tables tables;
    cof_coding coding;
    cof_data training, rows[2];
    cof_fit fit;
    COF_TRY(cof_unpaired_join(&scratch, self->tables, count, (const long *[]){a, b}, &tables));
    COF_TRY(cof_coding_learn(&scratch, model->slot_count, model->slots, &tables, &coding));
    COF_TRY(cof_data_code(&scratch, &coding, &tables, true, &training));
    COF_TRY(cof_train(model, &training, &settings, &archive));
    COF_TRY(cof_fit_open(&scratch, model, &archive, &fit));
    COF_TRY(cof_fit_complete(&fit, &training, settings.seed, false));
    COF_TRY(code_rows(&scratch, self, &fit, 0, fold, chosen, &rows[0]));
    COF_TRY(code_rows(&scratch, self, &fit, 1, NULL, chosen, &rows[1]));
    return cof_log_ratios(&fit, rows, fold, chosen, &self->matching);
}

static long count_pairs(const job *self)
{
    long pairs = 0;
    for (long i = 0; i < self->matching.A; i++) pairs += self->partner[i] != COF_NONE;
    return pairs;
}

static cof_status learn_once(job *self, long round)
{
    COF_SCRATCH(scratch, self->context);
    const long A = self->matching.A, pairs = count_pairs(self);
    const long folds = pairs < 250 ? 4 : pairs < MOST_TRAINING_ROWS ? 3 : 2;
    long *order = COF_NEW(&scratch, long, A), *fold = COF_NEW(&scratch, long, A), dealt[2] = {0};
    COF_TRY(cof_arena_status(&scratch));
    cof_random_order(&self->random, A, order);
    for (const long *i = order; i < order + A; i++)
        fold[*i] = dealt[self->partner[*i] == COF_NONE]++ % folds;
    for (long chosen = 0; chosen < folds; chosen++) {
        tell(self, 0.5 + ((double)round + (double)chosen / (double)folds) / MOST_ROUNDS / 2,
             "round", round);
        const cof_context loud = *self->context; /* what these fits say, the last one says too */
        self->context->listen = NULL;
        const cof_status status = score_fold(self, order, fold, chosen);
        self->context->listen = loud.listen;
        COF_TRY(status);
    }
    COF_TRY(cof_calibrate_ratios(self->context, self->features, self->partner, &self->matching));
    cof_matching_reset(&self->matching);
    cof_matching_solve(&self->matching, SCALINGS);
    return cof_matching_sample(self->context, &self->matching, SWEEPS, &self->random,
                               self->partner);
}

static cof_status learn(job *self)
{
    if (count_pairs(self) < FEWEST_PAIRS)
        return COF_FAIL(self->context, "no rows of the two views could be matched; give some true "
                                       "pairs the same id in both tables");
    double before = 0;
    for (long round = 0; round < MOST_ROUNDS && count_pairs(self) >= FEWEST_PAIRS; round++) {
        COF_TRY(learn_once(self, round));
        const double sharpness = cof_matching_sharpness(&self->matching);
        if (sharpness < fmax(COF_HOPELESS, before + GAIN) ||
            (sharpness > 0.95 && !self->options->suspect))
            break;
        before = sharpness;
    }
    return COF_OK;
}

/* The likeliest matching of the rows that probably have a partner. Destroys the probabilities. */
static cof_status decide(const job *self, const cof_alignment *alignment)
{
    COF_SCRATCH(scratch, self->context);
    const cof_matching *matching = &self->matching;
    const long A = matching->A, B = matching->B;
    const double least = 1e-3 / (double)B; /* a worse guess is no guess, and displaces none */
    bool *wanted = COF_NEW(&scratch, bool, A);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < A; i++) {
        const long known = matching->known[i];
        wanted[i] = matching->alone[i] < 0.5;
        alignment->own[i] = known == COF_NONE ? NAN : matching->P[i * B + known];
    }
    for (long i = 0; i < A * B; i++) matching->P[i] = -log(fmax(matching->P[i], least));
    COF_TRY(cof_assign(self->context, A, B, matching->P, wanted, alignment->partner));
    for (long i = 0; i < A; i++) {
        const long j = alignment->partner[i];
        const double probability = j == COF_NONE ? 0 : exp(-matching->P[i * B + j]);
        if (probability < 2 * least) alignment->partner[i] = COF_NONE;
        alignment->probability[i] = probability < 2 * least ? NAN : fmin(1, probability);
        if (j != matching->known[i]) /* the wrong way round, a match is right by chance alone */
            alignment->probability[i] =
                self->trust * alignment->probability[i] + (1 - self->trust) / (double)B;
    }
    return COF_OK;
}

cof_status cof_align(cof_arena *arena, const cof_unpaired *tables, const cof_align_options *options,
                     cof_alignment *alignment)
{
    COF_SCRATCH(scratch, arena->context);
    const cof_model *model = tables->model;
    const long A = tables->rows[0], B = tables->rows[1], searches = count_searches(tables);
    COF_TRY(check_size(arena->context, tables, options->suspect));
    job self = {.tables = tables,
                .trust = 1,
                .options = options,
                .context = arena->context,
                .random = cof_random_seeded(options->settings.seed, 0),
                .partner = COF_NEW(&scratch, long, A)};
    *alignment = (cof_alignment){COF_NEW(arena, long, A),
                                 cof_doubles(arena, A),
                                 cof_doubles(arena, A),
                                 {cof_doubles(arena, 2 * A), cof_doubles(arena, 2 * B)}};
    COF_TRY(cof_arena_status(arena));
    for (int v = 0; v < 2; v++) {
        const long slot = tables->slot[v];
        const cof_components *plain = &self.features[v].plain;
        COF_TRY(cof_view_features_of(&scratch, &model->slots[slot], &tables->of[slot],
                                     &self.features[v]));
        if (is_curved(model))
            COF_TRY(cof_bend_basis(&scratch, tables->rows[v], plain, &self.features[v]));
        for (long i = 0; i < 2 * tables->rows[v]; i++)
            if (i % 2 < plain->count)
                alignment->places[v][i] = plain->scores[i / 2 * plain->count + i % 2];
    }
    COF_TRY(cof_matching_open(&scratch, A, B, tables->known, 0, &self.matching));
    for (long i = 0; i < A; i++) self.partner[i] = tables->known[i];
    if (searches > 0) COF_TRY(search(&scratch, &self, searches));
    self.matching.doubt = options->suspect ? DOUBT : 0;
    COF_TRY(learn(&self));
    return decide(&self, alignment);
}
