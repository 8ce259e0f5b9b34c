#include "tests/support/gradient.h"

#include "runtime/data/subset.h"
#include "runtime/train/gradient/start.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GROUPS = 3, ENTRIES = 6, DRAW = 7 };

static const double STEP = 1e-5, NUDGE = 0.05;

static double simulated_cell(cof_content content, double signal, cof_random *random)
{
    const double noisy = signal + 0.2 * cof_random_normal(random);
    switch (content) {
    case COF_BINARY: return noisy > 0;
    case COF_COUNTS: return floor(exp(1 + noisy));
    case COF_LABELS: return (noisy > -0.4) + (noisy > 0.4);
    default: return noisy;
    }
}

static void simulate_view(const cof_slot *slot, const double *signals, double gaps,
                          cof_random *random, cof_table *table)
{
    for (long d = 0; d < table->columns; d++) {
        const double *mix = random_normals(random, 2);
        for (long n = 0; n < table->rows; n++) {
            const double y = simulated_cell(slot->cuts[0].content,
                                            sin(cof_dot(2, mix, signals + 2 * n)), random);
            table->values[n * table->columns + d] = cof_random_uniform(random) < gaps ? NAN : y;
        }
    }
}

cof_tables simulated_tables(const cof_model *model, long N, long D, double gaps, uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, 0);
    cof_tables tables = {N, cof_counting_names(&arena, N), model->slot_count,
                         COF_NEW(&arena, cof_table, model->slot_count)};
    double *signals = cof_doubles(&arena, 2 * N), *time = cof_doubles(&arena, N);
    for (long n = 0; n < N; n++) {
        time[n] = (double)n + 0.8 * cof_random_uniform(&random);
        signals[2 * n] = 1.4 * sin(0.3 * time[n]);
        signals[2 * n + 1] = 1.4 * cos(0.13 * time[n]);
    }
    for (long s = 0; s < model->slot_count; s++) {
        const cof_slot *slot = &model->slots[s];
        cof_table *table = &tables.tables[s];
        const long columns = slot->is_input || slot->cuts[0].content == COF_LABELS ? 1 : D;
        ASSERT_OK(cof_table_new(&arena, slot->name, N, tables.ids, columns, table));
        table->column_names = cof_counting_names(&arena, columns);
        if (!slot->is_input) simulate_view(slot, signals, gaps, &random, table);
        for (long n = 0; slot->is_input && n < N; n++)
            table->values[n] = slot->groups_rows ? (double)(n * n % 7 % GROUPS) : time[n];
    }
    return tables;
}

const cof_data *coded(const cof_model *model, cof_tables *tables)
{
    cof_coding *coding = COF_NEW(&arena, cof_coding, 1);
    cof_data *data = COF_NEW(&arena, cof_data, 1);
    ASSERT_OK(cof_coding_learn(&arena, model->slot_count, model->slots, tables, coding));
    ASSERT_OK(cof_data_code(&arena, coding, tables, false, data));
    return data;
}

const cof_data *simulated_data(const cof_model *model, long N, long D, double gaps)
{
    cof_tables tables = simulated_tables(model, N, D, gaps, 1);
    return coded(model, &tables);
}

cof_pass *started_pass(const cof_model *model, const cof_data *data, long batch)
{
    cof_pass *pass = COF_NEW(&arena, cof_pass, 1);
    cof_random random = cof_random_seeded(2, 0);
    cof_starter starter;
    cof_moments moments;
    ASSERT_OK(cof_pass_create(&arena, model, data, (cof_pass_plan){.batch = batch}, pass));
    ASSERT_OK(cof_starter_init(&starter, &arena, model, data));
    ASSERT_OK(cof_moments_new(&arena, data, data->rows, model->dimension_count, false, &moments));
    moments.noise = starter.noise;
    ASSERT_OK(cof_starter_fill(&starter, &context, 0, &random, &moments));
    cof_scale(data->rows * model->dimension_count, 100, moments.variance); /* so that they matter */
    ASSERT_OK(cof_pass_start(pass, &moments, &random));
    for (cof_parameter *p = pass->parameters.first; p; p = p->next)
        for (long i = 0; i < p->spec.count && !p->spec.learned; i++) {
            const double nudge = NUDGE * cof_random_normal(&random);
            p->value[i] = p->spec.positive ? p->value[i] * exp(4 * nudge) : p->value[i] + nudge;
        }
    return pass;
}

cof_parameter *parameter_named(const cof_pass *pass, const char *name, long skip)
{
    for (cof_parameter *p = pass->parameters.first; p; p = p->next)
        if (strcmp(p->spec.name, name) == 0 && skip-- == 0) return p;
    ck_abort_msg("no parameter is called '%s'", name);
    return NULL;
}

typedef struct {
    cof_pass *pass;
    cof_packing packing;
    cof_data rows;
    long *index;
    double *x;
} probe;

static double loss_at(probe *self, long entry, double shift, bool differentiate)
{
    const double before = self->x[entry];
    self->x[entry] += shift;
    ck_assert(cof_unpack(&self->packing, self->x));
    self->x[entry] = before;
    ASSERT_OK(cof_pass_run(self->pass, &self->rows, self->index, DRAW, differentiate));
    return -self->pass->value;
}

/* Rounding leaves about 1e-16 |value| / STEP in a difference, so a gradient that is far smaller
 * than the value is judged against a share of that. */
static double span_error(probe *self, cof_span span, const double *gradient, double value)
{
    const long entries = cof_min(span.count, ENTRIES);
    double worst = 0, largest = 1e-4 * fabs(value);
    for (long i = 0; i < span.count; i++) largest = fmax(largest, fabs(gradient[span.offset + i]));
    for (long j = 0; j < entries; j++) {
        const long at = span.offset + (entries == 1 ? 0 : j * (span.count - 1) / (entries - 1));
        const double slope =
            (loss_at(self, at, STEP, false) - loss_at(self, at, -STEP, false)) / (2 * STEP);
        ck_assert(isfinite(slope) && isfinite(gradient[at]));
        worst = fmax(worst, fabs(slope - gradient[at]) / largest);
    }
    fprintf(stderr, "%s, %s: %.1e\n", self->pass->model->name, span.parameter->spec.name, worst);
    return worst;
}

double worst_gradient_error(const cof_model *model, const cof_data *data, long batch)
{
    probe self = {.pass = started_pass(model, data, batch), .rows = *data};
    if (batch > 0) {
        self.index = COF_NEW(&arena, long, batch);
        for (long n = 0; n < batch; n++) self.index[n] = (data->rows - n) % data->rows;
        ASSERT_OK(cof_data_subset(&arena, data, batch, self.index, &self.rows));
    }
    ASSERT_OK(cof_packing_init(&self.packing, &self.pass->parameters));
    self.x = cof_doubles(&arena, self.packing.n);
    double *gradient = cof_doubles(&arena, self.packing.n), worst = 0;
    cof_pack(&self.packing, self.x);
    const double value = loss_at(&self, 0, 0, true);
    cof_pack_gradient(&self.packing, gradient);
    for (long i = 0; i < self.packing.count; i++)
        worst = fmax(worst, span_error(&self, self.packing.whole[i], gradient, value));
    return worst;
}
