/* Cofactor's public C interface: fit a compiled model to arrays in memory, and predict from it.
 *
 * `cofactor emit` writes a model as C. Compiled with -DCOF_NO_MAIN, that file defines
 *     const cofactor_model cof_model_NAME;
 * Only this header is stable. The others that are installed serve generated code. */
#ifndef COFACTOR_H
#define COFACTOR_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cof_model cofactor_model;

/* A model, its settings and, once trained or loaded, its fit. One thread at a time may use it. */
typedef struct cofactor_fit cofactor_fit;

/* Tables that are given together hold the same rows in the same order. They are never changed,
 * and are not used after the call returns. */
typedef struct {
    const char *name; /* of a view or an input of the model */
    long rows, columns;
    const double *values;            /* [rows, columns], row by row; NaN is a gap */
    const char *const *column_names; /* [columns], or NULL for "1", "2", ... */
} cofactor_table;

/* NULL if memory runs out. */
cofactor_fit *cofactor_new(const cofactor_model *model);
void cofactor_free(cofactor_fit *fit);

/* Every function that returns an int gives 0 on success, 1 for a fault in the data or the run,
 * and 2 for a wrong argument. This says why the last one failed. */
const char *cofactor_error(const cofactor_fit *fit);

/* Warnings are passed to `listener` as they arise. Nothing is ever printed. */
void cofactor_on_warning(cofactor_fit *fit, void (*listener)(void *closure, const char *text),
                         void *closure);

/* Sets a training option of the command line: cofactor_set(fit, "restarts", "3"). */
int cofactor_set(cofactor_fit *fit, const char *option, const char *value);

/* Trains on a table for every view and input. A failure leaves an earlier fit in place. */
int cofactor_train(cofactor_fit *fit, long count, const cofactor_table *tables);

/* Predicts the view `target` of new rows from the other tables. `sd` may be NULL. The results
 * belong to `fit`, and last until it next predicts, embeds, trains or loads with success. */
int cofactor_predict(cofactor_fit *fit, long count, const cofactor_table *tables,
                     const char *target, cofactor_table *mean, cofactor_table *sd);

/* The latent posterior of new rows, on the same terms. */
int cofactor_embed(cofactor_fit *fit, long count, const cofactor_table *tables,
                   cofactor_table *mean, cofactor_table *sd);

/* The JSON of `summary --json`, which lasts as long as this fit does; NULL if there is no fit. */
const char *cofactor_summary(cofactor_fit *fit);

/* The fit file that the `cofactor` command reads and writes. */
int cofactor_save(cofactor_fit *fit, const char *path);
int cofactor_load(cofactor_fit *fit, const char *path);

#ifdef __cplusplus
}
#endif

#endif
