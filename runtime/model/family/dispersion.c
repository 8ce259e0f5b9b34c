#include "runtime/model/family/dispersion.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static bool is_full(const cof_dispersion *self) { return self->likelihood.noise_covariance; }

cof_status cof_dispersion_create(cof_dispersion *dispersion, const cof_setup *setup, double floor,
                                 bool held)
{
    const cof_node *node = setup->node;
    const long D = node->D, count = cof_dispersion_size(node);
    const bool full = count > 0 && node->spec->noise == COF_NOISE_FULL;
    if (full && D >= setup->all->total_rows)
        return COF_FAIL(setup->arena->context,
                        "view '%s' has %ld columns and only %ld rows, too few for noise = full; "
                        "use noise = diagonal, with a private latent block for what is left",
                        node->view, D, setup->all->total_rows);
    COF_SCRATCH(scratch, setup->arena->context);
    cof_response seen;
    COF_TRY(cof_response_of(&scratch, node, setup->data->rows,
                            cof_node_block(node, setup->data)->values, &seen));
    *dispersion = (cof_dispersion){
        .node = *node,
        .response = {.intercept = cof_copy_doubles(setup->arena, seen.intercept, D),
                     .mean_square = cof_copy_doubles(setup->arena, seen.mean_square, D),
                     .weight = cof_copy_doubles(setup->arena, seen.weight, D),
                     .unit = seen.unit},
        .floor = floor * seen.unit,
        .size = count == 1 ? D : count,
        .likelihood = cof_likelihood_of(node)};
    dispersion->parameter =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "dispersion",
                                                                  .count = count,
                                                                  .positive = !full,
                                                                  .floor = dispersion->floor,
                                                                  .held = held});
    dispersion->values = cof_doubles(setup->arena, dispersion->size);
    dispersion->centre = cof_doubles(setup->arena, node->spec->family->prior ? count : 0);
    dispersion->likelihood.dispersion = dispersion->values;
    dispersion->likelihood.noise_covariance = full ? dispersion->values : NULL;
    return cof_arena_status(setup->arena);
}

void cof_dispersion_start(cof_dispersion *dispersion, double share, bool by_column)
{
    const cof_response *response = &dispersion->response;
    const long D = dispersion->node.D, count = dispersion->parameter->spec.count;
    double *value = dispersion->parameter->value;
    cof_fill(count, 0, value);
    for (long d = 0; d < cof_min(D, count); d++) {
        const double unit = by_column && count > 1 ? response->mean_square[d] : response->unit;
        if (is_full(dispersion))
            value[d * D + d] = sqrt(share * unit + dispersion->floor);
        else
            value[d] = dispersion->floor + fmax(share * unit, 1e-3 * dispersion->floor);
    }
    if (dispersion->likelihood.family->prior)
        cof_likelihood_start(&dispersion->likelihood, dispersion->centre, value);
    cof_dispersion_prepare(dispersion);
}

void cof_dispersion_prepare(cof_dispersion *dispersion)
{
    const cof_parameter *parameter = dispersion->parameter;
    const long D = dispersion->node.D;
    if (is_full(dispersion)) {
        cof_syrk(COF_N, D, D, 1, parameter->value, 0, dispersion->values);
        cof_add_diagonal(D, dispersion->floor, dispersion->values);
        return;
    }
    for (long d = 0; d < dispersion->size; d++)
        dispersion->values[d] = parameter->value[d % parameter->spec.count];
}

/* A log variance that is estimated from n numbers has curvature n / 2. */
void cof_dispersion_rescale(cof_dispersion *dispersion, double rows)
{
    const long D = dispersion->node.D, count = dispersion->parameter->spec.count;
    double *step = dispersion->parameter->step;
    cof_fill(count, sqrt(2 * (double)count / (rows * (double)D)), step);
    for (long i = 0; is_full(dispersion) && i < count; i++)
        step[i] = i % D <= i / D ? 1 / sqrt(rows * cof_dispersion_weight(dispersion, i / D)) : 0;
}

double cof_dispersion_prior(cof_dispersion *dispersion)
{
    return cof_likelihood_prior(&dispersion->likelihood, dispersion->centre,
                                dispersion->parameter->gradient);
}

void cof_dispersion_collect(cof_dispersion *dispersion, const double *sums)
{
    const cof_parameter *parameter = dispersion->parameter;
    const long D = dispersion->node.D;
    if (is_full(dispersion)) {
        cof_gemm(COF_N, COF_N, D, D, D, 2, sums, parameter->value, 1, parameter->gradient);
        return;
    }
    for (long d = 0; d < dispersion->size; d++)
        parameter->gradient[d % parameter->spec.count] += sums[d];
}

double cof_dispersion_weight(const cof_dispersion *dispersion, long d)
{
    const cof_likelihood *likelihood = &dispersion->likelihood;
    const double weight = dispersion->response.weight[d]; /* for counts, their mean */
    if (likelihood->family->support == COF_RATES)
        return weight / likelihood->family->natural(likelihood, d, weight).variance * weight;
    if (!cof_likelihood_is_additive(likelihood)) return weight;
    return 1 / dispersion->values[is_full(dispersion) ? d * dispersion->node.D + d : d];
}
