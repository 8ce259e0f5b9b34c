/* From generated C to something that runs. No shell is involved, and nothing from a model, a table
 * or the command line is among the C compiler's arguments. */
#ifndef DRIVER_TOOLCHAIN_H
#define DRIVER_TOOLCHAIN_H

#include "driver/home.h"

typedef enum {
    NATIVE_TRAINER,   /* for this processor */
    PORTABLE_TRAINER, /* chooses its vector instructions when it runs */
    STATIC_TRAINER,   /* portable, and needs no shared library */
    MPI_TRAINER, /* portable, since a cluster's nodes may differ, and shares a fit among ranks */
    MODEL_MODULE /* a shared object for this command to load: the model without a runtime */
} product;

typedef struct {
    const char *model_name, *text;
} generated_code;

/* Gives the product's path in the cache, compiling it unless it is there. `seconds` receives the
 * time spent on that, which is 0 for a product that was found. */
cof_status toolchain_build(cof_arena *arena, const home *cofactor, generated_code code,
                           product kind, const char **path, double *seconds);

/* The model of a MODEL_MODULE. It stays loaded until the command exits. */
struct cof_model;
cof_status toolchain_load(cof_context *context, const char *module, const struct cof_model **model);

#endif
