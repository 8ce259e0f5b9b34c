/* Bounds on a model, far above real use, so that any text is answered quickly. */
#ifndef COMPILER_LIMITS_H
#define COMPILER_LIMITS_H

enum {
    MAX_SOURCE_BYTES = 1 << 20, /* also of the resolved source */
    MAX_NAME_BYTES = 64,
    MAX_DOTTED_NAME_BYTES = 200, /* own.VIEW */
    MAX_STRING_BYTES = 1024,
    MAX_NESTING = 32,
    MAX_MODELS = 1024, /* in a file */
    MAX_CHECKED_AFTER_ERROR = 32,
    MAX_PARAMETERS = 64,
    MAX_UNROLLED_WORDS = 200000,
    MAX_SLOTS = 256,
    MAX_DIMENSIONS = 1024,
    MAX_GROWN_DIMENSIONS = 100, /* of `latent x[auto]` */
    MAX_GP_DIMENSIONS = 128,
    MAX_VIEW_NODES = 1024,
    MAX_COLUMN_RANGES = 10000,
    MAX_KERNEL_LEAVES = 16,
    MAX_INDUCING = 10000,
    MAX_VARIATIONAL_INDUCING = 2000,
    MAX_LAYERS = 16,
    MAX_LAYER_WIDTH = 8192,
    MAX_ERRORS = 2000 /* in a model, repeats included, before checking stops */
};

#endif
