/* The fields of a fit that more than one file writes or reads, by owner. docs/fit-file.md is the
 * users' account of them. Their paths are a promise: see tests/trainer/released. */
#ifndef COF_MODEL_FIELDS_H
#define COF_MODEL_FIELDS_H

#include "runtime/base/field.h"

/* The fit as a whole: cof_root. */
COF_FIELD(COF_ROW_IDS, "rows", {COF_BY_ROW});
COF_FIELD(COF_WARNINGS, "warnings", {COF_BY_ITEM}, .optional = true);
COF_FIELD(COF_SUMMARY, "summary");
COF_FIELD(COF_ROTATION, "factors/rotation");
COF_FIELD(COF_TRACE, "trace", {COF_BY_ITEM, COF_BY_OUTPUT}, COF_MAY_BE_NAN, .optional = true);

/* A latent block: cof_latent_folder. */
COF_FIELD(COF_LATENT_MEAN, "mean", {COF_BY_ROW, COF_BY_DIMENSION}, .turn = COF_AS_POINTS);
COF_FIELD(COF_LATENT_VARIANCE, "variance", {COF_BY_ROW, COF_BY_DIMENSION}, .turn = COF_AS_SPREADS);
COF_FIELD(COF_CORRELATION, "correlation", {COF_BY_DIMENSION, COF_BY_DIMENSION}, .optional = true);
COF_FIELD(COF_CORRELATION_SE, "correlation_se", {COF_BY_DIMENSION, COF_BY_DIMENSION},
          COF_MAY_BE_NAN, .optional = true);
COF_FIELD(COF_STABILITY, "stability", {COF_BY_DIMENSION}, .optional = true);
/* Sources are only permuted, so their shapes can move as variances do. */
COF_FIELD(COF_SOURCE_SHAPE, "shape", {COF_BY_DIMENSION}, .turn = COF_AS_SPREADS);
COF_FIELD(COF_UNMIXING, "unmixing/matrix", {COF_BY_DIMENSION, COF_BY_DIMENSION});

/* A block with a gp prior: each row's time and sequence, and the evidence of its views. */
COF_FIELD(COF_ROW_TIME, "time", {COF_BY_ROW, COF_BY_INPUT});
COF_FIELD(COF_ROW_SEQUENCE, "sequence", {COF_BY_ROW});
COF_FIELD(COF_ROW_PRECISION, "precision", {COF_BY_ROW, COF_BY_DIMENSION});
COF_FIELD(COF_ROW_SHIFT, "shift", {COF_BY_ROW, COF_BY_DIMENSION});

/* A block with a Dirichlet prior. All but the first are for topics that are factorised by class. */
COF_FIELD(COF_ALPHA, "alpha", {COF_BY_CLASS, COF_BY_DIMENSION});
COF_FIELD(COF_POOLED_ALPHA, "pooled_alpha", {COF_BY_DIMENSION});
COF_FIELD(COF_CLASS_ROWS, "class_rows", {COF_BY_CLASS});
COF_FIELD(COF_OWNER, "owner", {COF_BY_DIMENSION});
COF_FIELD(COF_CLASSIFIER, "classifier", {COF_BY_CLASS, COF_BY_INPUT}); /* the shares, then 1 */
COF_FIELD(COF_CONFUSION, "confusion", {COF_BY_CLASS, COF_BY_CLASS});

/* A view: cof_view_folder. */
COF_FIELD(COF_RELEVANCE, "relevance", {COF_BY_DIMENSION});
COF_FIELD(COF_INPUT_RELEVANCE, "input_relevance");
COF_FIELD(COF_VARIANCE_EXPLAINED, "variance_explained");
COF_FIELD(COF_BEYOND_CHANCE, "beyond_chance", {COF_BY_DIMENSION}, .optional = true);
COF_FIELD(COF_PREDICTABLE, "predictable", .optional = true);

/* Any node: cof_node_folder. A family declares its own dispersion. */
COF_FIELD(COF_ARGUMENT_NAMES, "dimensions", {COF_BY_ARGUMENT});
COF_FIELD(COF_COLUMN_VARIANCE, "column_variance", {COF_BY_COLUMN});
COF_FIELD(COF_INTERCEPT, "intercept", {COF_BY_COLUMN});
COF_FIELD(COF_NOISE_COVARIANCE, "noise_covariance", {COF_BY_COLUMN, COF_BY_COLUMN},
          .units = {1, 1});
COF_FIELD(COF_NOISE_SHAPE, "noise_shape", .optional = true);
COF_FIELD(COF_STRESS, "stress");

/* A linear map. */
COF_FIELD(COF_LOADINGS, "loadings", {COF_BY_COLUMN, COF_BY_ARGUMENT}, .turn = COF_AS_WEIGHTS,
          .units = {1, -1});
/* Of a latent's: each input column's variance over the training rows, and 0 for a latent. */
COF_FIELD(COF_INPUT_VARIANCE, "input_variance", {COF_BY_ARGUMENT}, COF_AT_LEAST_0);
COF_FIELD(COF_LOADINGS_VARIANCE, "loadings_variance", {COF_BY_COLUMN, COF_BY_ARGUMENT},
          .turn = COF_AS_SQUARES, .optional = true);
COF_FIELD(COF_LOADINGS_DOUBT, "loadings_doubt", {COF_BY_ARGUMENT, COF_BY_ARGUMENT},
          .turn = COF_AS_WEIGHTS, .optional = true);
COF_FIELD(COF_LOADINGS_PRECISION, "loadings_precision", {COF_BY_ARGUMENT}, .turn = COF_AS_SQUARES);
COF_FIELD(COF_INCLUSION, "inclusion", {COF_BY_COLUMN, COF_BY_ARGUMENT}, .turn = COF_AS_SQUARES,
          .optional = true);

/* A gp map. Its mean at x is `weights` times k(inducing, x); columns of one group share the
 * `basis` and `eigenvalues` that give its variance. */
COF_FIELD(COF_INDUCING, "inducing", {COF_BY_INDUCING, COF_BY_ARGUMENT});
COF_FIELD(COF_JITTER, "jitter");
COF_FIELD(COF_GP_WEIGHTS, "posterior/weights", {COF_BY_COLUMN, COF_BY_INDUCING});
COF_FIELD(COF_GP_GROUP, "posterior/group", {COF_BY_COLUMN}, COF_COUNTING);
COF_FIELD(COF_GP_BASIS, "posterior/basis", {COF_BY_CLASS, COF_BY_INDUCING, COF_BY_INDUCING});
COF_FIELD(COF_GP_EIGENVALUES, "posterior/eigenvalues", {COF_BY_CLASS, COF_BY_INDUCING},
          COF_AT_LEAST_0);

/* One layer of a network. */
COF_FIELD(COF_LAYER_WEIGHTS, "weights", {COF_BY_OUTPUT, COF_BY_INPUT});
COF_FIELD(COF_LAYER_BIAS, "bias", {COF_BY_OUTPUT});

/* A node of topics. */
COF_FIELD(COF_TOPIC_WORDS, "topics", {COF_BY_COLUMN, COF_BY_ARGUMENT});
COF_FIELD(COF_DOCUMENT_LENGTH, "document_length");

/* What maximum likelihood adds. A statistic that does not exist is NaN, or absent. */
#define COF_STATISTIC(name, ...)                                                                   \
    COF_FIELD(name, __VA_ARGS__, .range = COF_MAY_BE_NAN, .optional = true)

/* Of a node. */
COF_STATISTIC(COF_LOADINGS_SE, "loadings_se", {COF_BY_COLUMN, COF_BY_ARGUMENT}, .units = {1, -1});
COF_STATISTIC(COF_STANDARDISED, "standardised_loadings", {COF_BY_COLUMN, COF_BY_ARGUMENT});
COF_STATISTIC(COF_STANDARDISED_SE, "standardised_loadings_se", {COF_BY_COLUMN, COF_BY_ARGUMENT});
COF_STATISTIC(COF_STANDARDISED_NOISE, "standardised_noise", {COF_BY_COLUMN});
COF_STATISTIC(COF_STANDARDISED_NOISE_SE, "standardised_noise_se", {COF_BY_COLUMN});
COF_STATISTIC(COF_INTERCEPT_SE, "intercept_se", {COF_BY_COLUMN});
COF_STATISTIC(COF_NOISE_SE, "noise_variance_se", {COF_BY_COLUMN}, .units = {2});
COF_STATISTIC(COF_NOISE_COVARIANCE_SE, "noise_covariance_se", {COF_BY_COLUMN, COF_BY_COLUMN},
              .units = {1, 1});
COF_FIELD(COF_CANONICAL_DIRECTIONS, "canonical_directions", {COF_BY_COLUMN, COF_BY_ITEM},
          .units = {-1});

/* Of the fit: cof_statistics_folder. */
COF_STATISTIC(COF_FREE_PARAMETERS, "parameters");
COF_STATISTIC(COF_FREE_ROTATIONS, "rotations");
COF_STATISTIC(COF_UNIDENTIFIED, "unidentified");
COF_STATISTIC(COF_CHI_SQUARE, "chi_square");
COF_STATISTIC(COF_DEGREES_OF_FREEDOM, "degrees_of_freedom");
COF_STATISTIC(COF_P_VALUE, "p_value");
COF_STATISTIC(COF_CFI, "cfi");
COF_STATISTIC(COF_TLI, "tli");
COF_STATISTIC(COF_RMSEA, "rmsea");
COF_STATISTIC(COF_RMSEA_LOWER, "rmsea_lower");
COF_STATISTIC(COF_RMSEA_UPPER, "rmsea_upper");
COF_STATISTIC(COF_SRMR, "srmr");
COF_STATISTIC(COF_AIC, "aic");
COF_STATISTIC(COF_BIC, "bic");
COF_STATISTIC(COF_CANONICAL_CORRELATIONS, "canonical_correlations", {COF_BY_ITEM});
COF_FIELD(COF_INFORMATION, "information");
COF_FIELD(COF_STATISTICS_NOTES, "notes", {COF_BY_ITEM}, .optional = true);

#endif
