#include "tests/variational/world.h"

#include "runtime/model/map/linear/map.h"
#include "runtime/train/run.h"

extern const cof_family cof_bernoulli_family, cof_categorical_family;
static const cof_family *const families[] = {&cof_normal_family, &cof_bernoulli_family,
                                             &cof_poisson_family, &cof_categorical_family};

static void solve(const cof_gaussians *block)
{
    cof_solve_gaussians(block, block->size, block->random);
}

static void send(const cof_arguments *x, const cof_gaussians *rows)
{
    cof_send_slice(x, rows, x->latents, x->slice);
}

static void take(const cof_arguments *x, const cof_gaussians *rows)
{
    cof_take_slice(x, rows, x->latents, x->slice);
}

static cof_status sweep(cof_variational *q)
{
    COF_TRY(cof_update_latents(q));
    COF_TRY(cof_update_views(q));
    return q->Q > 0 ? cof_update_rotation(q) : COF_OK;
}

static double bound(const cof_variational *q)
{
    double sum = cof_latents_bound(q);
    for (long i = 0; i < q->term_count; i++) sum += cof_view_bound(q, i);
    return sum;
}

static const cof_view_loops loops[] = {
    {send, take, solve}, {send, take, solve}, {send, take, solve}};
static const cof_variational_program program = {sweep, bound, solve, loops};
static const char *const view_names[] = {"a", "b", "c"};
static const char *level_names[] = {"one", "three", "two"};

static cof_table new_table(const char *name, long rows, long columns)
{
    return (cof_table){.name = name,
                       .source = name,
                       .rows = rows,
                       .columns = columns,
                       .column_names = cof_counting_names(&arena, columns),
                       .levels = COF_NEW(&arena, cof_levels, columns),
                       .values = cof_doubles(&arena, rows * columns)};
}

static cof_table simulate_inputs(long rows, cof_random *random)
{
    const cof_table table = new_table("u", rows, 2);
    table.levels[1] = (cof_levels){LEVELS, level_names};
    for (long n = 0; n < rows; n++) {
        table.values[2 * n] = cof_random_normal(random);
        table.values[2 * n + 1] = (double)(n % LEVELS);
    }
    return table;
}

static cof_table simulate_groups(long rows)
{
    const cof_table table = new_table("g", rows, 1);
    table.levels[0] = (cof_levels){LEVELS, level_names};
    for (long n = 0; n < rows; n++) table.values[n] = (double)(n % LEVELS);
    return table;
}

static double observe(const view_plan *plan, double f, cof_random *random)
{
    const double noise_sd = plan->noise_sd == 0 ? 0.5 : fmax(plan->noise_sd, 0);
    if (plan->family == NORMAL) return f + noise_sd * cof_random_normal(random);
    if (plan->family == CATEGORICAL) {
        const double noisy = f + cof_random_normal(random);
        return (noisy > -0.7) + (noisy > 0.7);
    }
    const cof_likelihood likelihood = {
        .family = families[plan->family], .D = 1, .column = (long[]){0}};
    if (plan->family == POISSON) f = 1 + 0.5 * f;
    ASSERT_OK(cof_likelihood_sample(&likelihood, &context, random, &f));
    return f;
}

/* Every true loading that is not zero is at least 0.5 in size. */
static cof_table simulate_view(world *made, const view_plan *plan, long index,
                               const cof_table *inputs, cof_random *random)
{
    const long rows = inputs->rows, D = plan->columns;
    const cof_table table = new_table(view_names[index], rows, D);
    double *W = made->loadings[index] = random_normals(random, D * MOST_DIMENSIONS);
    for (long i = 0; i < D * MOST_DIMENSIONS; i++) {
        const bool used = plan->truth >> i % MOST_DIMENSIONS & 1;
        W[i] = used && cof_random_uniform(random) >= plan->zeros ? 0.5 * W[i] + copysign(0.5, W[i])
                                                                 : 0;
    }
    const double *effects = random_normals(random, 2 * D);
    for (long n = 0; n < rows; n++) {
        const bool absent = cof_random_uniform(random) < plan->absent;
        for (long d = 0; d < D; d++) {
            double f = cof_dot(MOST_DIMENSIONS, W + d * MOST_DIMENSIONS,
                               made->factors + n * MOST_DIMENSIONS);
            if (plan->covariates) f += 0.5 * cof_dot(2, effects + 2 * d, inputs->values + 2 * n);
            const bool gap = absent || cof_random_uniform(random) < plan->gaps;
            table.values[n * D + d] = gap ? NAN : observe(plan, f, random);
        }
    }
    for (long d = 0; d < D && plan->family == CATEGORICAL; d++)
        table.levels[d] = (cof_levels){LEVELS, level_names};
    return table;
}

static cof_node_spec state(const world_plan *plan, long index)
{
    const view_plan *view = &plan->views[index];
    long *dimensions = COF_NEW(&arena, long, plan->dimensions), count = 0;
    long *input = COF_NEW(&arena, long, 1);
    *input = plan->view_count;
    for (long k = 0; k < plan->dimensions; k++)
        if (view->reads == 0 || view->reads >> k & 1) dimensions[count++] = k;
    return (cof_node_spec){.view = index,
                           .family = families[view->family],
                           .noise = view->noise,
                           .by = view->by ? plan->view_count + 1 : COF_NONE,
                           .map_by = COF_NONE,
                           .form = COF_MAP_LINEAR,
                           .dimension_count = count,
                           .dimensions = dimensions,
                           .input_count = view->covariates,
                           .inputs = input,
                           .loading_prior = view->prior,
                           .map = &cof_linear_map};
}

world *simulate(const world_plan *plan, uint64_t seed)
{
    static const cof_cut cuts[] = {[NORMAL] = {.content = COF_MEASUREMENTS},
                                   [BERNOULLI] = {.content = COF_BINARY},
                                   [POISSON] = {.content = COF_COUNTS},
                                   [CATEGORICAL] = {.content = COF_LABELS}};
    static const cof_cut covariates = {.content = COF_COVARIATES};
    const long V = plan->view_count;
    cof_random random = cof_random_seeded(seed, 1);
    world *made = COF_NEW(&arena, world, 1);
    cof_table *each = COF_NEW(&arena, cof_table, V + 2);
    cof_slot *slots = COF_NEW(&arena, cof_slot, V + 2);
    cof_node_spec *nodes = COF_NEW(&arena, cof_node_spec, V);
    cof_latent *latent = COF_NEW(&arena, cof_latent, 1);
    cof_coding *coding = COF_NEW(&arena, cof_coding, 1);

    made->factors = random_normals(&random, plan->rows * MOST_DIMENSIONS);
    for (long n = 0; n < plan->rows && plan->correlated; n++) {
        double *z = made->factors + n * MOST_DIMENSIONS;
        z[1] = 0.6 * z[0] + 0.8 * z[1];
    }
    each[V] = simulate_inputs(plan->rows, &random);
    slots[V] = (cof_slot){.name = "u",
                          .is_input = true,
                          .scaling = COF_SCALE_COLUMNS,
                          .cut_count = 1,
                          .cuts = &covariates};
    each[V + 1] = simulate_groups(plan->rows);
    slots[V + 1] = (cof_slot){.name = "g", .is_input = true, .groups_rows = true};
    long inputs = plan->by ? 2 : 0;
    for (long i = 0; i < V; i++) {
        each[i] = simulate_view(made, &plan->views[i], i, &each[V], &random);
        slots[i] =
            (cof_slot){.name = view_names[i], .cut_count = 1, .cuts = &cuts[plan->views[i].family]};
        nodes[i] = state(plan, i);
        inputs = cof_max(inputs, plan->views[i].by ? 2 : plan->views[i].covariates);
    }
    *latent = (cof_latent){.name = "x",
                           .size = plan->dimensions,
                           .node = {.by = plan->by ? V + 1 : COF_NONE, .map_by = COF_NONE},
                           .prior = plan->correlated ? COF_PRIOR_CORRELATED : COF_PRIOR_NORMAL};
    made->model = (cof_model){.name = "simulated",
                              .objective = COF_ELBO,
                              .slot_count = V + inputs,
                              .slots = slots,
                              .dimension_count = plan->dimensions,
                              .most_dimensions = plan->most_dimensions,
                              .latent_count = plan->dimensions > 0,
                              .latents = latent,
                              .node_count = V,
                              .nodes = nodes,
                              .solver = &cof_variational_solver,
                              .program = &program};
    cof_tables tables;
    ASSERT_OK(cof_tables_join(&arena, V + inputs, each, &tables));
    ASSERT_OK(cof_coding_learn(&arena, V + inputs, slots, &tables, coding));
    ASSERT_OK(cof_data_code(&arena, coding, &tables, false, &made->data));
    return made;
}

cof_vb_fit started(const world *simulated, long start)
{
    cof_vb_fit fit;
    const cof_random random = cof_random_seeded(1, (uint64_t)start);
    ASSERT_OK(cof_vb_fit_create(&arena, &simulated->model, &simulated->data, 0, &fit));
    ASSERT_OK(cof_vb_fit_start(&fit, start, &random));
    return fit;
}

double train(const world *simulated, cof_archive *fit)
{
    COF_RUN(run);
    ASSERT_OK(
        cof_run_create(&arena, &simulated->model, &simulated->data, &(cof_settings){0}, &run));
    ASSERT_OK(cof_run_continue(&run, NULL, NULL));
    ck_assert(run.best_progress.converged);
    ASSERT_OK(cof_run_publish(&run, fit));
    return run.best_progress.objective;
}

const double *published(const world *simulated, cof_archive *fit, long node_index, const char *name)
{
    const cof_node node = cof_node_of(&simulated->model, simulated->data.coding, node_index);
    const cof_folder folder = cof_node_folder(&node, fit);
    const cof_entry *entry = cof_find(&folder, name);
    ck_assert_msg(entry != NULL, "no %s was published", name);
    return entry->numbers;
}
