#include "runtime/model/encoder/features.h"

#include "runtime/base/field.h"
#include "runtime/base/moments.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/kernels/kernel.h"

#include <math.h>

static const cof_binding record[] = {
    COF_KEEP(cof_features, center, "center", {COF_BY_INPUT}),
    COF_KEEP(cof_features, scale, "scale", {COF_BY_INPUT}, COF_ABOVE_0),
    {0}};
static const cof_binding kernel_record[] = {
    COF_EXTENT(cof_features, M),
    COF_KEEP(cof_features, centres, "centres", {COF_BY_ITEM, COF_BY_INPUT}),
    {0}};

/* Fewer centres than rows are what make the map smooth. */
enum { ROWS_A_CENTRE = 4, FEWEST_CENTRES = 16, MOST_CENTRES = 256, BLOCK = 128 };

static cof_features blank(const cof_encoder_spec *spec, const cof_coding *coding)
{
    cof_features features = {.spec = spec, .coding = coding};
    for (const long *view = spec->views; view < spec->views + spec->view_count; view++)
        for (long cut = 0; cut < coding->slots[*view].cut_count; cut++)
            features.D += coding->of[*view].layouts[cut].width;
    return features;
}

static cof_status choose_centres(cof_features *features, cof_arena *arena, const cof_data *data)
{
    long N = 0;
    const long before = cof_before_rank(arena->context, data->rows, &N), D = features->D;
    const long M = cof_min(MOST_CENTRES, cof_max(N / ROWS_A_CENTRE, cof_min(N, FEWEST_CENTRES)));
    const cof_kernel *kernel = features->spec->kernel;
    double *centres = cof_doubles(arena, M * D),
           *theta = cof_doubles(arena, cof_kernel_size(kernel, D));
    long *order = COF_NEW(arena, long, N);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(1, 0);
    cof_random_order(&random, N, order);
    for (long m = 0; m < M; m++)
        if (order[m] >= before && order[m] < before + data->rows)
            cof_features_row(features, data, order[m] - before, NULL, centres + m * D);
    cof_sum_ranks(arena->context, M * D, centres);
    cof_kernel_start(kernel, D, M, centres, 1, theta);
    features->M = M;
    features->centres = centres;
    features->theta = theta;
    return COF_OK;
}

cof_status cof_features_learn(cof_features *features, cof_arena *arena,
                              const cof_encoder_spec *spec, const cof_data *data)
{
    const cof_coding *coding = data->coding;
    *features = blank(spec, coding);
    double *center = cof_doubles(arena, features->D), *scale = cof_doubles(arena, features->D);
    COF_TRY(cof_arena_status(arena));
    features->center = center;
    features->scale = scale;
    for (const long *view = spec->views; view < spec->views + spec->view_count; view++) {
        for (long cut = 0; cut < coding->slots[*view].cut_count; cut++) {
            const long width = coding->of[*view].layouts[cut].width;
            cof_column_moments own;
            COF_TRY(cof_measure_columns(arena, data->rows, width,
                                        data->of[*view].blocks[cut].values, &own));
            const double squares = cof_dot(width, own.count, own.variance);
            cof_copy(width, own.mean, center);
            cof_fill(width, squares > 0 ? sqrt(squares / cof_sum(width, own.count)) : 1, scale);
            center += width;
            scale += width;
        }
    }
    return spec->kernel ? choose_centres(features, arena, data) : COF_OK;
}

void cof_features_put(const cof_features *features, const cof_folder *encoder)
{
    cof_folder folder = *encoder;
    folder.size[COF_BY_INPUT] = features->D;
    cof_save_record(folder, record, features);
    if (!features->spec->kernel) return;
    cof_save_record(folder, kernel_record, features);
    cof_kernel_put(features->spec->kernel, features->D, features->theta, encoder);
}

cof_status cof_features_get(cof_features *features, cof_arena *arena, const cof_encoder_spec *spec,
                            const cof_coding *coding, const cof_folder *folder)
{
    *features = blank(spec, coding);
    const long D = features->D;
    cof_folder own = *folder;
    own.size[COF_BY_INPUT] = D;
    COF_TRY(cof_load_record(own, record, features));
    if (!spec->kernel) return COF_OK;

    COF_TRY(cof_load_record(own, kernel_record, features));
    double *theta = cof_doubles(arena, cof_kernel_size(spec->kernel, D));
    COF_TRY(cof_arena_status(arena));
    features->theta = theta;
    return cof_kernel_get(spec->kernel, D, folder, theta);
}

void cof_features_row(const cof_features *features, const cof_data *data, long row,
                      cof_random *random, double *x)
{
    const cof_encoder_spec *spec = features->spec;
    long d = 0, seen = 0;
    for (const long *view = spec->views; view < spec->views + spec->view_count; view++) {
        for (long cut = 0; cut < features->coding->slots[*view].cut_count; cut++) {
            const long width = features->coding->of[*view].layouts[cut].width;
            const double *Y = data->of[*view].blocks[cut].values;
            for (long j = 0; j < width; j++, d++) {
                const bool is_hidden = random && cof_random_uniform(random) < spec->corrupt;
                const bool is_seen = Y && !isnan(Y[row * width + j]) && !is_hidden;
                x[d] =
                    is_seen ? (Y[row * width + j] - features->center[d]) / features->scale[d] : 0;
                seen += is_seen;
            }
        }
    }
    if (spec->corrupt > 0 && seen > 0) cof_scale(d, (double)d / (double)seen, x);
}

cof_status cof_features_kernel(const cof_features *features, cof_context *context,
                               const cof_data *data, long first, long count, double *C)
{
    const long D = features->D, M = features->M;
    COF_SCRATCH(scratch, context);
    cof_covariance covariance;
    double *X = cof_doubles(&scratch, cof_min(count, BLOCK) * D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_covariance_init(&covariance, &scratch, features->spec->kernel, D, features->theta));
    for (long done = 0; done < count; done += BLOCK) {
        const long rows = cof_min(BLOCK, count - done);
        for (long n = 0; n < rows; n++)
            cof_features_row(features, data, first + done + n, NULL, X + n * D);
        cof_covariance_cross(&covariance, rows, X, M, features->centres, C + done * M);
    }
    return COF_OK;
}
