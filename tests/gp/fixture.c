#include "tests/gp/fixture.h"

#include "runtime/base/special.h"

#include <math.h>
#include <string.h>

double *random_positives(cof_random *random, long count)
{
    double *values = cof_doubles(&arena, count);
    for (long i = 0; i < count; i++) values[i] = 0.3 + cof_random_uniform(random);
    return values;
}

/* Missing cells leave the even columns with one pattern, and each odd one with its own. */
static void make_gaps(const recipe *how, double *y)
{
    for (long n = 0; how->gaps != NO_GAPS && n < how->N; n++)
        for (long d = 0; d < how->D; d++)
            if (n % 5 == 1 || (how->gaps == MISSING_CELLS && (n + d % 2 * d) % 7 == 0))
                y[n * how->D + d] = NAN;
}

static void make_node(fixture *self, const recipe *how)
{
    static const long dimensions[K] = {0, 1, 2};
    long *columns = COF_NEW(&arena, long, how->D);
    for (long d = 0; d < how->D; d++) columns[d] = d;
    self->spec = (cof_node_spec){.family = &cof_normal_family,
                                 .noise = how->noise,
                                 .by = COF_NONE,
                                 .form = COF_MAP_GP,
                                 .dimension_count = K,
                                 .dimensions = dimensions,
                                 .kernel = how->kernel,
                                 .inducing = how->M,
                                 .term = how->M ? &cof_gp_term : &cof_exact_gp_term};
    self->layout =
        (cof_layout){.width = how->D, .column = columns, .stored_width = how->D, .stored = columns};
    self->block = (cof_block){.values = self->y, .complete = how->gaps == NO_GAPS};
    self->slot.blocks = &self->block;
    self->data = (cof_data){.rows = how->N, .total_rows = how->N, .of = &self->slot};
    self->node = (cof_node){&cof_model_uncertain, &self->spec, NULL, &self->layout, "a", K, how->D};
}

fixture *fixture_new(recipe how)
{
    cof_random random = cof_random_seeded(7, 0);
    fixture *self = COF_NEW(&arena, fixture, 1);
    self->mean = random_normals(&random, how.N * K);
    self->variance = random_positives(&random, how.N * K);
    cof_scale(how.N * K, 0.1, self->variance);
    self->y = random_normals(&random, how.N * how.D);
    if (how.y) cof_copy(how.N * how.D, how.y, self->y);
    make_gaps(&how, self->y);
    make_node(self, &how);
    self->rows = (cof_rows){.count = how.N,
                            .mean = self->mean,
                            .variance = how.uncertain ? self->variance : NULL,
                            .y = self->y,
                            .d_mean = cof_doubles(&arena, how.N * K),
                            .d_variance = how.uncertain ? cof_doubles(&arena, how.N * K) : NULL};

    self->parameters.arena = &arena;
    const cof_setup setup = {.arena = &arena,
                             .parameters = &self->parameters,
                             .model = self->node.model,
                             .all = &self->data,
                             .data = &self->data,
                             .node = &self->node,
                             .uncertain = how.uncertain,
                             .batch = how.batch};
    ASSERT_OK(self->spec.term->create(&setup, &self->term));
    for (cof_parameter *p = self->parameters.first; p; p = p->next)
        cof_copy(p->spec.count,
                 (p->spec.positive ? random_positives : random_normals)(&random, p->spec.count),
                 p->value);
    return self;
}

cof_parameter *fixture_parameter(const fixture *self, const char *name)
{
    cof_parameter *p = self->parameters.first;
    while (p && strcmp(p->spec.name, name) != 0) p = p->next;
    ck_assert_ptr_nonnull(p);
    return p;
}

double fixture_evaluate(fixture *self)
{
    const cof_term_kind *kind = self->spec.term;
    cof_term *term = self->term;
    const long N = self->rows.count, D = self->node.D, step = term->block ? term->block : N;
    COF_SCRATCH(scratch, &context);
    double *statistics = cof_doubles(&scratch, term->statistics), value = 0;
    double *sums = cof_doubles(&scratch, term->sums);
    for (cof_parameter *p = self->parameters.first; p; p = p->next)
        cof_fill(p->spec.count, 0, p->gradient);
    cof_fill(N * K, 0, self->rows.d_mean);
    if (self->rows.d_variance) cof_fill(N * K, 0, self->rows.d_variance);

    if (kind->prepare(term) != COF_OK) return NAN;
    for (long first = 0; first < N; first += step) {
        const cof_rows block = cof_rows_slice(&self->rows, K, D, first, step);
        kind->accumulate(term, &block, statistics);
    }
    if (kind->finish(term, statistics, &value) != COF_OK) return NAN;
    for (long first = 0; first < N; first += step) {
        const cof_rows block = cof_rows_slice(&self->rows, K, D, first, step);
        kind->backprop(term, &block, sums);
    }
    kind->collect(term, sums);
    return value;
}

const cof_map *fixture_map(fixture *self, cof_archive *fit)
{
    cof_map *map = NULL;
    ASSERT_OK(self->spec.term->publish(self->term, &self->rows, fit));
    ASSERT_OK(cof_gp_map.open(&arena, &self->node, fit, &map));
    return map;
}

double *differences(double (*function)(void *), void *closure, long count, double *x)
{
    const double step = 1e-5;
    double *slopes = cof_doubles(&arena, count);
    for (long i = 0; i < count; i++) {
        const double kept = x[i];
        for (int side = -1; side <= 1; side += 2) {
            x[i] = kept + side * step;
            slopes[i] += side * function(closure) / (2 * step);
        }
        x[i] = kept;
    }
    return slopes;
}

void quadrature(const double *mean, const double *variance, double **points, double **weights)
{
    *points = cof_doubles(&arena, NODES * K);
    *weights = cof_doubles(&arena, NODES);
    for (long i = 0; i < NODES; i++) {
        (*weights)[i] = 1;
        for (long q = 0, rest = i; q < K; q++, rest /= COF_HERMITE_POINTS) {
            const long node = rest % COF_HERMITE_POINTS;
            (*points)[i * K + q] = mean[q] + sqrt(variance[q]) * cof_hermite_node[node];
            (*weights)[i] *= cof_hermite_weight[node];
        }
    }
}
