/* The fitted map of an mlp view. Expectations over x are taken at the points of signs.h. */
#include "runtime/base/vector.h"
#include "runtime/model/map/network/mlp.h"
#include "runtime/model/map/network/net.h"
#include "runtime/model/map/signs.h"

enum { BLOCK = 128 };

typedef struct {
    cof_map base;
    cof_net net;
    const double *theta;
} fitted;

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    fitted *self = COF_NEW(arena, fitted, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (fitted){.base = {.kind = &cof_mlp_map, .node = *node},
                     .net = {node->spec->network, node->K, node->D}};
    *map = &self->base;
    const cof_folder folder = cof_node_folder(node, fit);
    COF_TRY(cof_net_get(&self->net, arena, &folder, &self->theta));
    return cof_likelihood_open(arena, node, fit, &self->base.likelihood);
}

static void run_at(const fitted *self, cof_net_pass *pass, const cof_rows *rows, long point)
{
    const long K = self->net.inputs;
    for (long i = 0; i < rows->count * K; i++)
        pass->in[i] = rows->mean[i] +
                      (rows->variance ? cof_sign_of(point, i % K) * sqrt(rows->variance[i]) : 0);
    cof_net_forward(pass, self->theta, rows->count);
}

static cof_status predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    const fitted *self = (const fitted *)map;
    const long D = map->node.D;
    COF_SCRATCH(scratch, context);
    cof_net_pass pass;
    COF_TRY(cof_net_pass_init(&pass, &scratch, &self->net, cof_min(rows->count, BLOCK), false));
    cof_fill(rows->count * D, 0, f_mean);
    if (f_variance) cof_fill(rows->count * D, 0, f_variance);
    for (long first = 0; first < rows->count; first += BLOCK) {
        const cof_rows block = cof_rows_slice(rows, map->node.K, D, first, BLOCK);
        const long points = cof_sign_points(map, &block);
        double *mean = f_mean + first * D, *variance = f_variance ? f_variance + first * D : NULL;
        for (long point = 0; point < points; point++) {
            run_at(self, &pass, &block, point);
            /* Welford's running moments. */
            const double share = 1 / (double)(point + 1);
            for (long i = 0; i < block.count * D; i++) {
                const double change = pass.out[i] - mean[i];
                mean[i] += share * change;
                if (variance) variance[i] += change * (pass.out[i] - mean[i]) / (double)points;
            }
        }
    }
    return COF_OK;
}

static void add_gradients(cof_net_pass *pass, const cof_rows *rows, long point, double weight)
{
    const long K = pass->net.inputs;
    cof_net_backward(pass, NULL);
    cof_axpy(rows->count * K, weight, pass->d_in, rows->d_mean);
    for (long i = 0; rows->variance && rows->d_variance && i < rows->count * K; i++)
        if (rows->variance[i] > 0)
            rows->d_variance[i] +=
                weight * pass->d_in[i] * cof_sign_of(point, i % K) / (2 * sqrt(rows->variance[i]));
}

static cof_status expect(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value)
{
    const fitted *self = (const fitted *)map;
    const long K = map->node.K, D = map->node.D;
    COF_SCRATCH(scratch, context);
    cof_net_pass pass;
    COF_TRY(cof_net_pass_init(&pass, &scratch, &self->net, cof_min(rows->count, BLOCK), true));
    cof_fill(rows->count, 0, value);
    if (rows->d_mean) cof_fill(rows->count * K, 0, rows->d_mean);
    if (rows->d_mean && rows->d_variance) cof_fill(rows->count * K, 0, rows->d_variance);
    for (long first = 0; first < rows->count; first += BLOCK) {
        const cof_rows block = cof_rows_slice(rows, K, D, first, BLOCK);
        const long points = cof_sign_points(map, &block);
        const double weight = 1 / (double)points;
        for (long point = 0; point < points; point++) {
            run_at(self, &pass, &block, point);
            for (long n = 0; n < block.count; n++) {
                const cof_likelihood own = cof_likelihood_at(&map->likelihood, block.offsets, n);
                value[first + n] +=
                    weight * cof_likelihood_expect(&own, block.y + n * D, pass.out + n * D, NULL,
                                                   pass.d_out + n * D, NULL);
            }
            if (block.d_mean) add_gradients(&pass, &block, point, weight);
        }
    }
    return COF_OK;
}

const cof_map_kind cof_mlp_map = {.name = "mlp",
                                  .accuracy = COF_ESTIMATE,
                                  .open = open_map,
                                  .predict = predict,
                                  .expect = expect,
                                  .expand = cof_laplace_expand,
                                  .outcome = cof_marginal_outcome};
