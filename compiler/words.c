#include "compiler/words.h"

#include <string.h>
#include <strings.h>

/* clang-format off */
const word built_in_words[] = {
    {WORD_STATEMENT, "model", 0, "model NAME(PARAMETER = VALUE, ...) { ... }", .options = {0}},
    {WORD_STATEMENT, "view", 0, "view a, b(scale = columns)", .options = {"scale", "type", "named_by"}},
    {WORD_STATEMENT, "input", 0, "input t, batch(type = category)", .options = {"type", "scale"}},
    {WORD_STATEMENT, "latent", 0, "latent x[k]", .options = {0}},
    {WORD_STATEMENT, "infer", 0, "infer x = POSTERIOR", .options = {0}},
    {WORD_STATEMENT, "correlate", 0, "correlate a[x1, x5], b[y]", .options = {0}},
    {WORD_STATEMENT, "train", 0, "train(restarts = 3)",
     .options = {"restarts", "iterations", "seed", "batch", "threads", "optimiser", "rotate"}},
    {WORD_STATEMENT, "for", 0, "for v in views { ... }", .options = {0}},

    {WORD_FAMILY, "normal", FAMILY_GAUSSIAN, "normal(MAP, noise = isotropic, by = INPUT)",
     .options = {"noise", "by"},
     .family = {.content = CONTENT_MEASUREMENTS}},
    {WORD_FAMILY, "student", FAMILY_CELLS, "student(MAP, df = 4, noise = diagonal)",
     .options = {"df", "noise"}, .family = {CONTENT_MEASUREMENTS, NOISE_DIAGONAL, {"df", 4, 2}}},
    {WORD_FAMILY, "bernoulli", FAMILY_CELLS, "bernoulli(MAP)",
     .family = {.content = CONTENT_BINARY}},
    {WORD_FAMILY, "poisson", FAMILY_CELLS, "poisson(MAP, exposure = none)", .options = {"exposure"},
     .family = {.content = CONTENT_COUNTS}},
    {WORD_FAMILY, "negative_binomial", FAMILY_CELLS, "negative_binomial(MAP, exposure = total)",
     .options = {"exposure"}, .family = {.content = CONTENT_COUNTS, .exposure = EXPOSURE_TOTAL}},
    {WORD_FAMILY, "ordinal", FAMILY_CELLS, "ordinal(MAP, levels = [LEVEL, ...])", .options = {"levels"},
     .family = {.content = CONTENT_RATINGS}},
    {WORD_FAMILY, "categorical", FAMILY_CELLS, "categorical(MAP)",
     .family = {.content = CONTENT_LABELS}},
    {WORD_FAMILY, "distances", FAMILY_DISTANCES, "distances(x)",
     .family = {.content = CONTENT_COORDINATES}},
    {WORD_FAMILY, "topics", FAMILY_TOPICS, "topics(x, factorise = INPUT)", .options = {"factorise"},
     .family = {.content = CONTENT_COUNTS}},

    {WORD_MAP, "linear", MAP_LINEAR, "linear(x, ..., prior = none, by = INPUT)", .options = {"prior", "by"}},
    {WORD_MAP, "gp", MAP_GP, "gp(x, ..., kernel = rbf, inducing = 50)",
     .options = {"kernel", "inducing", "ard", "weights"}},
    {WORD_MAP, "mlp", MAP_MLP, "mlp(x, ..., hidden = [128, 64], activation = tanh)",
     .options = {"hidden", "activation"}},

    {WORD_KERNEL, "rbf", KERNEL_RBF, NULL, .options = {"ard"}},
    {WORD_KERNEL, "linear", KERNEL_LINEAR, NULL, .options = {"ard"}},
    {WORD_KERNEL, "matern32", KERNEL_MATERN32, NULL, .options = {"ard"}},
    {WORD_KERNEL, "matern52", KERNEL_MATERN52, NULL, .options = {"ard"}},
    {WORD_KERNEL, "periodic", KERNEL_PERIODIC, NULL, .options = {"ard"}},
    {WORD_KERNEL, "bias", KERNEL_BIAS, .usage = NULL},
    {WORD_KERNEL, "white", KERNEL_WHITE, .usage = NULL},

    {WORD_PRIOR, "normal", FAMILY_GAUSSIAN, "normal(correlated, by = INPUT)", .options = {"by"}},
    {WORD_PRIOR, "flat", FAMILY_FLAT, .usage = NULL},
    {WORD_PRIOR, "laplace", FAMILY_CELLS, .usage = NULL},
    {WORD_PRIOR, "logistic", FAMILY_CELLS, .usage = NULL},
    {WORD_PRIOR, "generalised_normal", FAMILY_CELLS, .usage = NULL},
    {WORD_PRIOR, "gp", FAMILY_PROCESS, "gp(INPUT, kernel = rbf, by = INPUT)", .options = {"kernel", "by"}},
    {WORD_PRIOR, "dirichlet", FAMILY_DIRICHLET, .usage = NULL},

    {WORD_POSTERIOR, "variational", false, "variational(ENCODER)", .options = {0}},
    {WORD_POSTERIOR, "point", true, "point(ENCODER)", .options = {0}},

    {WORD_ENCODER, "linear", ENCODER_LINEAR, "linear(VIEW, ...)", .options = {0}},
    {WORD_ENCODER, "kernel_map", ENCODER_KERNEL_MAP, "kernel_map(VIEW, ..., kernel = rbf)",
     .options = {"kernel"}},
    {WORD_ENCODER, "mlp", ENCODER_MLP,
     "mlp(VIEW, ..., hidden = [128, 64], activation = tanh, corrupt = 0)",
     .options = {"hidden", "activation", "corrupt"}},

    {WORD_NOISE, "isotropic", NOISE_ISOTROPIC, .usage = NULL},
    {WORD_NOISE, "pooled", NOISE_POOLED, .usage = NULL},
    {WORD_NOISE, "diagonal", NOISE_DIAGONAL, .usage = NULL},
    {WORD_NOISE, "full", NOISE_FULL, .usage = NULL},
    {WORD_EXPOSURE, "none", EXPOSURE_NONE, .usage = NULL},
    {WORD_EXPOSURE, "total", EXPOSURE_TOTAL, .usage = NULL},
    {WORD_LOADINGS, "none", LOADINGS_FREE, .usage = NULL},
    {WORD_LOADINGS, "ard", LOADINGS_ARD, .usage = NULL},
    {WORD_LOADINGS, "sparse", LOADINGS_SPARSE, .usage = NULL},
    {WORD_ACTIVATION, "tanh", ACTIVATION_TANH, .usage = NULL},
    {WORD_ACTIVATION, "relu", ACTIVATION_RELU, .usage = NULL},
    {WORD_SCALE, "auto", SCALE_AUTO, .usage = NULL},
    {WORD_SCALE, "view", SCALE_VIEW, .usage = NULL},
    {WORD_SCALE, "columns", SCALE_COLUMNS, .usage = NULL},
    {WORD_SCALE, "none", SCALE_NONE, .usage = NULL},
    {WORD_NAMER, "model", false, .usage = NULL},
    {WORD_NAMER, "data", true, .usage = NULL},
    {WORD_TYPE, "auto", false, .usage = NULL},
    {WORD_TYPE, "category", true, .usage = NULL},
    {WORD_OPTIMISER, "auto", 0, .usage = NULL},
    {WORD_OPTIMISER, "lbfgs", 1, .usage = NULL},
    {WORD_OPTIMISER, "scg", 2, .usage = NULL},
    {WORD_OPTIMISER, "adam", 3, .usage = NULL},
    {WORD_ROTATION, "none", 0, .usage = NULL},
    {WORD_ROTATION, "varimax", 1, .usage = NULL},
    {WORD_ROTATION, "promax", 2, .usage = NULL},
    {WORD_ROTATION, "oblimin", 3, .usage = NULL},
    {WORD_WEIGHTS, "free", false, .usage = NULL},
    {WORD_WEIGHTS, "pooled", true, .usage = NULL},

    {WORD_TRUTH, "true", true, .usage = NULL},
    {WORD_TRUTH, "false", false, .usage = NULL},
};

/* What other packages call our words. */
static const struct { const char *theirs, *ours; } synonyms[] = {
    {"gaussian", "normal"}, {"binomial", "bernoulli"}, {"binary", "bernoulli"},
    {"multinomial", "categorical"}, {"softmax", "categorical"}, {"uniform", "flat"},
    {"se", "rbf"}, {"squared_exponential", "rbf"}, {"SquaredExponential", "rbf"},
    {"matern", "matern32"}, {"constant", "bias"}, {"noise", "white"}, {"nn", "mlp"},
    {"map", "point"}, {"vb", "variational"}, {"spherical", "isotropic"}, {"diag", "diagonal"},
    {"spike_and_slab", "sparse"}, {"factor", "category"}, {"factor", "latent"},
    {"nb", "negative_binomial"}, {"negbin", "negative_binomial"}, {"ordered", "ordinal"},
    {"observed", "view"}, {"covariate", "input"}, {"exponential_power", "generalised_normal"},
};
/* clang-format on */

const long built_in_word_count = COUNT_OF(built_in_words);

const word *find_word(word_kind kind, const char *name)
{
    for (long i = 0; i < built_in_word_count; i++)
        if (built_in_words[i].kind == kind && strcmp(built_in_words[i].name, name) == 0)
            return &built_in_words[i];
    return NULL;
}

const char *word_name(word_kind kind, int value)
{
    for (long i = 0; i < built_in_word_count; i++)
        if (built_in_words[i].kind == kind && built_in_words[i].value == value)
            return built_in_words[i].name;
    return "";
}

const char *word_kind_name(word_kind kind)
{
    static const char *const names[] = {[WORD_STATEMENT] = "statement",
                                        [WORD_FAMILY] = "distribution",
                                        [WORD_MAP] = "map",
                                        [WORD_KERNEL] = "kernel",
                                        [WORD_PRIOR] = "latent prior",
                                        [WORD_POSTERIOR] = "posterior",
                                        [WORD_ENCODER] = "encoder",
                                        [WORD_NOISE] = "kind of noise",
                                        [WORD_EXPOSURE] = "exposure",
                                        [WORD_LOADINGS] = "prior on loadings",
                                        [WORD_ACTIVATION] = "activation",
                                        [WORD_SCALE] = "scaling",
                                        [WORD_NAMER] = "source of names",
                                        [WORD_TYPE] = "type",
                                        [WORD_OPTIMISER] = "optimiser",
                                        [WORD_ROTATION] = "rotation",
                                        [WORD_WEIGHTS] = "kind of weights",
                                        [WORD_TRUTH] = "truth value"};
    return names[kind];
}

bool word_has_option(const word *entry, const char *option)
{
    for (const char *const *name = entry->options; *name; name++)
        if (strcmp(*name, option) == 0) return true;
    return false;
}

const char *words_of_kind(pool *memory, word_kind kind)
{
    const char *names[COUNT_OF(built_in_words)];
    long count = 0;
    for (long i = 0; i < built_in_word_count; i++)
        if (built_in_words[i].kind == kind) names[count++] = built_in_words[i].name;
    return join_words(memory, count, names, "or");
}

speller spell_word(word_kind kind, const char *name)
{
    speller spelling = {.word = name};
    for (long i = 0; i < COUNT_OF(synonyms); i++)
        if (strcasecmp(synonyms[i].theirs, name) == 0 && find_word(kind, synonyms[i].ours))
            spelling.best = synonyms[i].ours;
    for (long i = 0; i < built_in_word_count; i++)
        if (built_in_words[i].kind == kind) speller_offer(&spelling, built_in_words[i].name);
    return spelling;
}
