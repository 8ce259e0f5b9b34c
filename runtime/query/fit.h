/* A fit, opened for questions. */
#ifndef COF_QUERY_FIT_H
#define COF_QUERY_FIT_H

#include "runtime/terms/map.h"

typedef struct {
    cof_context *context;
    const cof_model *model;
    cof_archive *archive;
    cof_coding coding;
    long rows; /* N training rows */
    const char **ids;
    double *mean, *variance; /* [N,Q] their posterior marginals */
    cof_map **maps;          /* [statement_count]; NULL where a statement has no map */
} cof_fit;

/* The fit points into `archive` and `arena`, and must not be moved. */
cof_status cof_fit_open(cof_arena *arena, const cof_model *model, cof_archive *archive,
                        cof_fit *fit);

#endif
