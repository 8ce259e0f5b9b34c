#include "runtime/model/family/likelihood.h"

#include "runtime/base/vector.h"
#include "runtime/model/groups.h"

#include <math.h>

cof_likelihood cof_likelihood_of(const cof_node *node)
{
    cof_likelihood made = {.family = node->spec->family,
                           .D = node->D,
                           .column = node->layout->column,
                           .constant = node->spec->constant,
                           .P = 1};
    if (!made.family->prior) return made;
    const cof_slot_coding *coding = &node->coding->of[node->spec->view];
    made.column_mean = coding->mean;
    made.levels = coding->levels;
    const cof_layout *whole = &coding->layouts[node->spec->cut]; /* the node's may be narrowed */
    for (long d = 0; d < whole->width; d++)
        made.P = cof_max(made.P, coding->levels[whole->column[d]].count - 1);
    return made;
}

const double *cof_node_offsets(const cof_node *node, const cof_data *data)
{
    if (!data || node->spec->view == COF_NONE) return NULL;
    const cof_cut *cut = &node->model->slots[node->spec->view].cuts[node->spec->cut];
    return cut->exposure == COF_EXPOSURE_INPUT ? data->of[cut->exposure_input].blocks[0].values
                                               : cof_node_block(node, data)->offsets;
}

cof_likelihood cof_likelihood_in(const cof_likelihood *likelihood, const cof_node *node,
                                 const cof_data *data, long n)
{
    cof_likelihood own = cof_likelihood_at(likelihood, cof_node_offsets(node, data), n);
    const long group = own.group_dispersion ? cof_row_group(data, node->spec->by, n) : COF_NONE;
    if (group != COF_NONE) own.dispersion = own.group_dispersion + group * own.D;
    return own;
}

cof_likelihood cof_likelihood_given(const cof_likelihood *likelihood, const cof_node *node,
                                    const cof_data *data, long n)
{
    cof_likelihood own = cof_likelihood_in(likelihood, node, data, n);
    const double *y =
        data && node->spec->view != COF_NONE ? cof_node_block(node, data)->values : NULL;
    const bool is_whole =
        y && node->D == node->coding->of[node->spec->view].layouts[node->spec->cut].width;
    own.seen = is_whole ? y + n * node->D : NULL;
    return own;
}

double cof_likelihood_prior(const cof_likelihood *likelihood, double *centre, double *gradient)
{
    if (!likelihood->family->prior) return 0;
    const double spread = likelihood->family->prior_spread;
    const long size = likelihood->D * likelihood->P;
    double value = likelihood->family->prior(likelihood, centre);
    for (long i = 0; i < size; i++) {
        const double z = (log(likelihood->dispersion[i]) - centre[i]) / spread;
        value -= 0.5 * z * z;
        if (gradient) gradient[i] -= z / (spread * likelihood->dispersion[i]);
    }
    return value;
}

void cof_likelihood_start(const cof_likelihood *likelihood, double *centre, double *dispersion)
{
    cof_likelihood own = *likelihood;
    own.dispersion = dispersion;
    cof_fill(own.D * own.P, 1, dispersion);
    own.family->prior(&own, centre);
    for (long i = 0; i < own.D * own.P; i++) dispersion[i] = exp(centre[i]);
}

long cof_dispersion_size(const cof_node *node)
{
    if (!node->spec->family->dispersion) return 0;
    if (node->spec->family->prior) return node->D * cof_likelihood_of(node).P;
    if (node->spec->noise == COF_NOISE_ISOTROPIC) return 1;
    return node->spec->noise == COF_NOISE_FULL ? node->D * node->D : node->D;
}

static bool is_shared(const cof_node *node)
{
    return !node->spec->family->prior && node->spec->noise == COF_NOISE_ISOTROPIC;
}

static cof_field dispersion_field(const cof_node *node)
{
    const cof_family *family = node->spec->family;
    if (family->cut_points)
        return (cof_field){family->dispersion, {COF_BY_COLUMN, COF_BY_ITEM}, .range = COF_ABOVE_0};
    return (cof_field){
        family->dispersion, {is_shared(node) ? COF_BY_ONE : COF_BY_COLUMN}, .range = COF_ABOVE_0};
}

static cof_folder dispersion_folder(const cof_node *node, cof_archive *fit)
{
    cof_folder folder = cof_node_folder(node, fit);
    folder.size[COF_BY_ITEM] = cof_likelihood_of(node).P;
    return folder;
}

static void put_covariance(const cof_node *node, cof_archive *fit, const double *covariance)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const cof_field field = dispersion_field(node);
    cof_save_modelled(&folder, &COF_NOISE_COVARIANCE, covariance);
    double *diagonal = cof_save_zeros(&folder, &field);
    for (long d = 0; diagonal && d < node->D; d++)
        diagonal[node->layout->stored[d]] = covariance[d * (node->D + 1)];
}

void cof_dispersion_put(const cof_node *node, cof_archive *fit, const double *dispersion)
{
    const cof_folder folder = dispersion_folder(node, fit);
    const cof_field field = dispersion_field(node);
    if (!field.path) return;
    if (is_shared(node))
        cof_save(&folder, &field, dispersion);
    else if (node->spec->noise == COF_NOISE_FULL)
        put_covariance(node, fit, dispersion);
    else
        cof_save_modelled(&folder, &field, dispersion);
}

static cof_status get_dispersion(cof_arena *arena, const cof_node *node, cof_archive *fit,
                                 cof_likelihood *likelihood, double *dispersion)
{
    const cof_folder folder = dispersion_folder(node, fit);
    const cof_field field = dispersion_field(node);
    const double *stored = NULL;
    if (node->spec->noise == COF_NOISE_FULL) {
        COF_TRY(cof_load_modelled(arena, &folder, &COF_NOISE_COVARIANCE,
                                  &likelihood->noise_covariance));
        for (long d = 0; d < node->D; d++) {
            dispersion[d] = likelihood->noise_covariance[d * (node->D + 1)];
            if (dispersion[d] <= 0) return COF_DAMAGED(&folder, &COF_NOISE_COVARIANCE);
        }
        return COF_OK;
    }
    if (is_shared(node)) {
        COF_TRY(cof_load(&folder, &field, &stored));
        cof_fill(node->D, stored[0], dispersion);
        return COF_OK;
    }
    COF_TRY(cof_load_modelled(arena, &folder, &field, &stored));
    cof_copy(node->D * likelihood->P, stored, dispersion);
    return COF_OK;
}

cof_status cof_likelihood_open(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               cof_likelihood *likelihood)
{
    *likelihood = cof_likelihood_of(node);
    if (!likelihood->family->dispersion) return COF_OK;
    double *dispersion = cof_doubles(arena, node->D * likelihood->P);
    COF_TRY(cof_arena_status(arena));
    likelihood->dispersion = dispersion;
    COF_TRY(cof_group_noise_get(arena, node, fit, &likelihood->group_dispersion));
    return get_dispersion(arena, node, fit, likelihood, dispersion);
}

double cof_likelihood_expect_cells(const cof_likelihood *likelihood, const cof_cells *cells)
{
    if (cells->d_mean) cof_fill(likelihood->D, 0, cells->d_mean);
    if (cells->d_variance) cof_fill(likelihood->D, 0, cells->d_variance);
    if (cells->value) cof_fill(likelihood->D, 0, cells->value);
    return likelihood->family->expect(likelihood, cells);
}

double cof_likelihood_expect(const cof_likelihood *likelihood, const double *y, const double *mean,
                             const double *variance, double *d_mean, double *d_variance)
{
    const cof_cells cells = {y, mean, variance, d_mean, .d_variance = d_variance};
    return cof_likelihood_expect_cells(likelihood, &cells);
}

double cof_likelihood_marginal(const cof_likelihood *likelihood, const double *y,
                               const double *mean, const double *variance)
{
    const cof_family *family = likelihood->family;
    const cof_cells cells = {.y = y, .mean = mean, .variance = variance};
    return (family->marginal ? family->marginal : family->expect)(likelihood, &cells);
}

static double cdf_of(const cof_likelihood *likelihood, long d, double mean, double variance,
                     double y)
{
    if (likelihood->family->cdf) return likelihood->family->cdf(likelihood, d, mean, variance, y);
    return 0.5 * erfc((mean - y) / sqrt(2 * variance));
}

/* Bisects between the limits of Cantelli's inequality. Whole numbers are mostly small, so while
 * those limits are far apart, the lower is only doubled. */
double cof_likelihood_quantile(const cof_likelihood *likelihood, long d, double mean,
                               double variance, double p)
{
    enum { MOST_STEPS = 200 };
    const bool whole = !cof_likelihood_is_additive(likelihood);
    double low = mean - sqrt(variance * (1 - p) / p), high = mean + sqrt(variance * p / (1 - p));
    if (whole) low = fmax(ceil(low) - 2, -1), high = ceil(high);
    const double enough = whole ? 1 : 1e-10 * sqrt(variance);
    for (int step = 0; step < MOST_STEPS && high - low > enough; step++) {
        const double middle = 0.5 * (low + high),
                     y = whole ? fmin(floor(middle), 2 * low + 2) : middle;
        *(cdf_of(likelihood, d, mean, variance, y) >= p ? &high : &low) = y;
    }
    return high;
}

cof_status cof_likelihood_sample(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f)
{
    return likelihood->family->draw(likelihood, context, random, f);
}
