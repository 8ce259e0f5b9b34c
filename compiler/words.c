#include "compiler/words.h"

#include "compiler/graph.h"

#include <string.h>
#include <strings.h>

/* clang-format off */
const word built_in_words[] = {
    {WORD_STATEMENT, "model", 0, "model NAME(PARAMETER = VALUE, ...) { ... }", {0}},
    {WORD_STATEMENT, "view", 0, "view a, b(scale = columns)", {"scale", "type", "named_by"}},
    {WORD_STATEMENT, "input", 0, "input t, batch(type = category)", {"type", "scale"}},
    {WORD_STATEMENT, "latent", 0, "latent x[k]", {0}},
    {WORD_STATEMENT, "infer", 0, "infer x = POSTERIOR", {0}},
    {WORD_STATEMENT, "train", 0, "train(restarts = 3)",
     {"restarts", "iterations", "seed", "batch", "threads", "optimiser", "rotate"}},
    {WORD_STATEMENT, "for", 0, "for v in views { ... }", {0}},

    {WORD_FAMILY, "normal", FAMILY_NORMAL, "normal(MAP, noise = isotropic)", {"noise"}},
    {WORD_FAMILY, "bernoulli", FAMILY_BERNOULLI, "bernoulli(MAP)", {0}},
    {WORD_FAMILY, "poisson", FAMILY_POISSON, "poisson(MAP)", {0}},
    {WORD_FAMILY, "categorical", FAMILY_CATEGORICAL, "categorical(MAP)", {0}},
    {WORD_FAMILY, "distances", FAMILY_DISTANCES, "distances(x)", {0}},
    {WORD_FAMILY, "topics", FAMILY_TOPICS, "topics(x, factorise = INPUT)", {"factorise"}},

    {WORD_MAP, "linear", MAP_LINEAR, "linear(x, ..., prior = none)", {"prior"}},
    {WORD_MAP, "gp", MAP_GP, "gp(x, ..., kernel = rbf, inducing = 50)",
     {"kernel", "inducing", "ard"}},
    {WORD_MAP, "mlp", MAP_MLP, "mlp(x, ..., hidden = [128, 64], activation = tanh)",
     {"hidden", "activation"}},

    {WORD_KERNEL, "rbf", KERNEL_RBF, NULL, {"ard"}},
    {WORD_KERNEL, "linear", KERNEL_LINEAR, NULL, {"ard"}},
    {WORD_KERNEL, "matern32", KERNEL_MATERN32, NULL, {"ard"}},
    {WORD_KERNEL, "matern52", KERNEL_MATERN52, NULL, {"ard"}},
    {WORD_KERNEL, "periodic", KERNEL_PERIODIC, NULL, {"ard"}},
    {WORD_KERNEL, "bias", KERNEL_BIAS, NULL, {0}},
    {WORD_KERNEL, "white", KERNEL_WHITE, NULL, {0}},

    {WORD_PRIOR, "normal", PRIOR_NORMAL, "normal(correlated)", {0}},
    {WORD_PRIOR, "flat", PRIOR_FLAT, NULL, {0}},
    {WORD_PRIOR, "laplace", PRIOR_LAPLACE, NULL, {0}},
    {WORD_PRIOR, "logistic", PRIOR_LOGISTIC, NULL, {0}},
    {WORD_PRIOR, "generalised_normal", PRIOR_GENERALISED_NORMAL, NULL, {0}},
    {WORD_PRIOR, "gp", PRIOR_GP, "gp(INPUT, kernel = rbf, by = INPUT)", {"kernel", "by"}},
    {WORD_PRIOR, "dirichlet", PRIOR_DIRICHLET, NULL, {0}},

    {WORD_POSTERIOR, "variational", false, "variational(ENCODER)", {0}},
    {WORD_POSTERIOR, "point", true, "point(ENCODER)", {0}},

    {WORD_ENCODER, "linear", ENCODER_LINEAR, "linear(VIEW, ...)", {0}},
    {WORD_ENCODER, "kernel_map", ENCODER_KERNEL_MAP, "kernel_map(VIEW, ..., kernel = rbf)",
     {"kernel"}},
    {WORD_ENCODER, "mlp", ENCODER_MLP,
     "mlp(VIEW, ..., hidden = [128, 64], activation = tanh, corrupt = 0)",
     {"hidden", "activation", "corrupt"}},

    {WORD_NOISE, "isotropic", NOISE_ISOTROPIC, NULL, {0}},
    {WORD_NOISE, "pooled", NOISE_POOLED, NULL, {0}},
    {WORD_NOISE, "diagonal", NOISE_DIAGONAL, NULL, {0}},
    {WORD_NOISE, "full", NOISE_FULL, NULL, {0}},
    {WORD_LOADINGS, "none", LOADINGS_FREE, NULL, {0}},
    {WORD_LOADINGS, "ard", LOADINGS_ARD, NULL, {0}},
    {WORD_LOADINGS, "sparse", LOADINGS_SPARSE, NULL, {0}},
    {WORD_ACTIVATION, "tanh", ACTIVATION_TANH, NULL, {0}},
    {WORD_ACTIVATION, "relu", ACTIVATION_RELU, NULL, {0}},
    {WORD_SCALE, "auto", SCALE_AUTO, NULL, {0}},
    {WORD_SCALE, "view", SCALE_VIEW, NULL, {0}},
    {WORD_SCALE, "columns", SCALE_COLUMNS, NULL, {0}},
    {WORD_SCALE, "none", SCALE_NONE, NULL, {0}},
    {WORD_NAMER, "model", false, NULL, {0}},
    {WORD_NAMER, "data", true, NULL, {0}},
    {WORD_TYPE, "auto", false, NULL, {0}},
    {WORD_TYPE, "category", true, NULL, {0}},
    {WORD_OPTIMISER, "auto", 0, NULL, {0}},
    {WORD_OPTIMISER, "lbfgs", 1, NULL, {0}},
    {WORD_OPTIMISER, "scg", 2, NULL, {0}},
    {WORD_OPTIMISER, "adam", 3, NULL, {0}},
    {WORD_ROTATION, "none", 0, NULL, {0}},
    {WORD_ROTATION, "varimax", 1, NULL, {0}},
    {WORD_ROTATION, "promax", 2, NULL, {0}},
    {WORD_ROTATION, "oblimin", 3, NULL, {0}},
    {WORD_TRUTH, "true", true, NULL, {0}},
    {WORD_TRUTH, "false", false, NULL, {0}},
};

/* What other packages call our words. */
static const struct { const char *theirs, *ours; } synonyms[] = {
    {"gaussian", "normal"}, {"binomial", "bernoulli"}, {"binary", "bernoulli"},
    {"multinomial", "categorical"}, {"softmax", "categorical"}, {"uniform", "flat"},
    {"se", "rbf"}, {"squared_exponential", "rbf"}, {"SquaredExponential", "rbf"},
    {"matern", "matern32"}, {"constant", "bias"}, {"noise", "white"}, {"nn", "mlp"},
    {"map", "point"}, {"vb", "variational"}, {"spherical", "isotropic"}, {"diag", "diagonal"},
    {"spike_and_slab", "sparse"}, {"factor", "category"}, {"factor", "latent"},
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
                                        [WORD_LOADINGS] = "prior on loadings",
                                        [WORD_ACTIVATION] = "activation",
                                        [WORD_SCALE] = "scaling",
                                        [WORD_NAMER] = "source of names",
                                        [WORD_TYPE] = "type",
                                        [WORD_OPTIMISER] = "optimiser",
                                        [WORD_ROTATION] = "rotation",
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
