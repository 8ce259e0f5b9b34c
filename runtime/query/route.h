/* Sequences under curved maps. */
#ifndef COF_QUERY_ROUTE_H
#define COF_QUERY_ROUTE_H

#include "runtime/query/ensemble.h"
#include "runtime/terms/latent/time.h"

/* Sets mean [rows,Q] to where each row's inference should start. */
cof_status cof_route_starts(cof_ensemble *ensemble, const cof_data *data, double *mean);

/* The median time between neighbouring training rows of a sequence; 1 if there are none. */
cof_status cof_usual_interval(cof_arena *arena, const cof_time_fit *prior, double *interval);

#endif
