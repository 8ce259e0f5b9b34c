#include "runtime/model/map/gp/fitted.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_gp_posterior_init(cof_gp_posterior *posterior, cof_arena *arena,
                                 const cof_hyper *hyper, long M, const double *Z)
{
    const long groups = hyper->columns.group_count;
    *posterior = (cof_gp_posterior){.M = M,
                                    .Z = Z,
                                    .weights = cof_doubles(arena, hyper->node.D * M),
                                    .basis = cof_doubles(arena, groups * M * M),
                                    .eigenvalues = cof_doubles(arena, groups * M)};
    return cof_arena_status(arena);
}

void cof_gp_posterior_set(cof_gp_posterior *posterior, long group, const double *vectors,
                          const double *values, const double *inverse)
{
    const long M = posterior->M;
    double *basis = posterior->basis + group * M * M;
    cof_copy(M, values, posterior->eigenvalues + group * M);
    cof_copy(M * M, vectors, basis);
    for (long i = 0; i < M; i++) cof_scale(M, sqrt(fmax(values[i], 0)), basis + i * M);
    cof_times_lower(COF_N, M, M, inverse, basis);
}

cof_status cof_gp_publish(const cof_hyper *hyper, const cof_gp_posterior *posterior,
                          cof_archive *fit)
{
    const cof_node *node = &hyper->node;
    const cof_columns *columns = &hyper->columns;
    cof_folder folder = cof_node_folder(node, fit);
    const long M = posterior->M, groups = columns->group_count;
    folder.size[COF_BY_INDUCING] = M;
    folder.size[COF_BY_CLASS] = groups;
    cof_save(&folder, &COF_INDUCING, posterior->Z);
    cof_save_number(&folder, &COF_JITTER, posterior->jitter);
    cof_save(&folder, &COF_GP_BASIS, posterior->basis);
    double *eigenvalues = cof_save_zeros(&folder, &COF_GP_EIGENVALUES);
    double *weights = cof_save_zeros(&folder, &COF_GP_WEIGHTS);
    double *group = cof_save_zeros(&folder, &COF_GP_GROUP);
    COF_TRY(cof_archive_status(fit));

    for (long i = 0; i < groups * M; i++) eigenvalues[i] = fmax(posterior->eigenvalues[i], 0);
    for (long g = 0, j = 0; g < groups; g++) {
        for (; j < columns->groups[g].first + columns->groups[g].D; j++) {
            const long stored = node->layout->stored[columns->order[j]];
            cof_copy(M, posterior->weights + j * M, weights + stored * M);
            group[stored] = (double)g;
        }
    }
    return cof_hyper_publish(hyper, fit);
}
