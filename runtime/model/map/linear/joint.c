/* With e = v - A [x; u], a row's density is N(e; 0, S). Its precision in v is
 * J = (I - A)' S^-1 (I - A), so the hidden part h of v, the latents and the gaps, has the posterior
 * precision J_hh. */
#include "runtime/model/map/linear/joint.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/gaps.h"
#include "runtime/model/map/linear/map.h"
#include "runtime/model/map/linear/posterior.h"
#include "runtime/model/ram.h"

#include <math.h>

typedef struct {
    cof_map map;
    cof_map_kind kind;
    cof_ram ram;
    const double *A, *S; /* [groups,n,K], [groups,n,n] */
} joint_map;

static const joint_map *joint_of(const cof_map *map) { return (const joint_map *)map; }

static long first_column(const joint_map *self)
{
    return self->ram.first[self->map.node.spec - self->ram.model->nodes];
}

/* Every row needs its group, and the inputs that any node takes. */
static cof_status check_inputs(const cof_ram *ram, cof_context *context, const cof_data *data)
{
    for (long slot = 0; slot < ram->model->slot_count; slot++) {
        const char *name = ram->model->slots[slot].name;
        const bool is_read = ram->input_at[slot] > 0, groups = slot == ram->by;
        if (!is_read && !groups) continue;
        if (!data || (groups ? !data->of[slot].group : !data->of[slot].blocks[0].values))
            return COF_FAIL(context, "the model depends on the input '%s'; give it too, as %s=FILE",
                            name, name);
        const long width = is_read ? ram->coding->of[slot].layouts[0].width : 0;
        for (long n = 0; n < data->rows; n++) {
            const long group = groups ? data->of[slot].group[n] : 0;
            if (group < 0 || group >= ram->groups ||
                (is_read && !cof_all_finite(width, data->of[slot].blocks[0].values + n * width)))
                return COF_FAIL(context,
                                "row '%s' has no value for the input '%s'%s; fill it in or leave "
                                "the row out",
                                data->ids[n], name, groups ? " that training saw" : "");
        }
    }
    return COF_OK;
}

/* L [n,n], with L L' = a group's S. */
static cof_status factor_noise(const joint_map *self, cof_context *context, long g, double *L)
{
    const long n = self->ram.n;
    cof_copy(n * n, self->S + g * n * n, L);
    return cof_cholesky(n, L) ? COF_OK : cof_linear_singular(&self->map, context);
}

/* Rows are conditioned one group and one pattern of gaps at a time. */
typedef struct {
    const joint_map *joint;
    const cof_data *data;
    const cof_row_posterior *posterior; /* one of these two is written */
    const cof_outcome *outcome;
    double *V;            /* [rows,n] with NaN for what is hidden */
    double *L, *R, *J;    /* [n,n], [n,n + P], [n,n]: L^-1 e = R [v; u] */
    long m, *hidden;      /* [m] */
    double *C;            /* [m,m] their posterior covariance */
    double logdet;        /* log |S| + log |J_hh| */
    double *v, *e, *pull; /* [n + P], [n], [n] */
} conditioner;

static cof_status take_group(conditioner *self, cof_context *context, long g)
{
    const cof_ram *ram = &self->joint->ram;
    const long n = ram->n, width = n + ram->P;
    const double *A = self->joint->A + g * n * ram->K;
    COF_TRY(factor_noise(self->joint, context, g, self->L));
    cof_fill(n * width, 0, self->R);
    for (long i = 0; i < n; i++) {
        self->R[i * width + i] = 1;
        cof_axpy(ram->Q, -1, A + i * ram->K, self->R + i * width);
        cof_axpy(ram->P, -1, A + i * ram->K + ram->Q, self->R + i * width + n);
    }
    cof_solve_left(COF_N, n, width, self->L, self->R);
    cof_gemm_strided(COF_T, COF_N, n, n, n, 1, self->R, width, self->R, width, 0, self->J, n);
    return COF_OK;
}

static cof_status take_pattern(conditioner *self, cof_context *context, long row)
{
    const long n = self->joint->ram.n;
    const long m = self->m = cof_list_cells(n, self->V + row * n, true, self->hidden);
    for (long i = 0; i < m * m; i++)
        self->C[i] = self->J[self->hidden[i / m] * n + self->hidden[i % m]];
    if (!cof_invert_spd(m, self->C, &self->logdet))
        return cof_linear_singular(&self->joint->map, context);
    self->logdet += cof_cholesky_logdet(n, self->L);
    return COF_OK;
}

/* Sets v to its posterior mean, by Newton's step from 0. A second step removes the first's
 * rounding, which is large where a noise is near zero. */
static void condition_row(const conditioner *self, long row)
{
    const cof_ram *ram = &self->joint->ram;
    const long n = ram->n, m = self->m, width = n + ram->P;
    cof_copy(n, self->V + row * n, self->v);
    cof_ram_inputs(ram, self->data, row, self->v + n);
    for (long i = 0; i < m; i++) self->v[self->hidden[i]] = 0;
    for (int step = 0;; step++) {
        cof_gemv(COF_N, n, width, 1, self->R, self->v, 0, self->e);
        if (step == 2) return;
        cof_gemv(COF_T, n, width, 1, self->R, self->e, 0, self->pull);
        for (long i = 0; i < m; i++) self->pull[i] = self->pull[self->hidden[i]];
        for (long i = 0; i < m; i++)
            self->v[self->hidden[i]] -= cof_dot(m, self->C + i * m, self->pull);
    }
}

static void write_row(const conditioner *self, long row)
{
    const long n = self->joint->ram.n, Q = self->joint->ram.Q, m = self->m;
    if (self->outcome) {
        const long first = first_column(self->joint), D = self->joint->map.node.D;
        double *variance = self->outcome->variance;
        cof_copy(D, self->v + first, self->outcome->mean + row * D);
        if (variance) cof_fill(D, 0, variance + row * D);
        for (long i = 0; variance && i < m; i++)
            if (self->hidden[i] >= first && self->hidden[i] < first + D)
                variance[row * D + self->hidden[i] - first] = self->C[i * m + i];
        return;
    }
    cof_copy(Q, self->v, self->posterior->mean + row * Q);
    for (long q = 0; q < Q; q++)
        cof_copy(Q, self->C + q * m, self->posterior->covariance + (row * Q + q) * Q);
    if (self->posterior->log_density)
        self->posterior->log_density[row] =
            -0.5 * ((double)(n - m) * COF_LOG_2PI + self->logdet + cof_dot(n, self->e, self->e));
}

static void gather_cells(const conditioner *self)
{
    const cof_ram *ram = &self->joint->ram;
    cof_fill(self->data->rows * ram->n, NAN, self->V);
    for (long s = 0; s < ram->model->node_count; s++) {
        const cof_node node = cof_node_of(ram->model, ram->coding, s);
        const double *Y = cof_node_block(&node, self->data)->values;
        for (long row = 0; Y && row < self->data->rows; row++)
            cof_copy(node.D, Y + row * node.D, self->V + row * ram->n + ram->first[s]);
    }
}

static cof_status condition(conditioner self, cof_context *context)
{
    const cof_ram *ram = &self.joint->ram;
    const long n = ram->n, rows = self.data->rows;
    COF_TRY(check_inputs(ram, context, self.data));
    COF_SCRATCH(scratch, context);
    self.V = cof_doubles(&scratch, rows * n);
    self.L = cof_doubles(&scratch, n * n);
    self.R = cof_doubles(&scratch, n * (n + ram->P));
    self.J = cof_doubles(&scratch, n * n);
    self.C = cof_doubles(&scratch, n * n);
    self.hidden = COF_NEW(&scratch, long, n);
    self.v = cof_doubles(&scratch, n + ram->P);
    self.e = cof_doubles(&scratch, n);
    self.pull = cof_doubles(&scratch, n + ram->P);
    COF_TRY(cof_arena_status(&scratch));
    gather_cells(&self);
    cof_patterns patterns;
    COF_TRY(cof_row_patterns(&scratch, rows, 1, &(cof_gapped){n, self.V}, &patterns));
    for (long g = 0; g < ram->groups; g++)
        for (long i = 0, last = COF_NONE; i < rows; i++) {
            const long row = patterns.order[i];
            if (cof_ram_group(ram, self.data, row) != g) continue;
            if (last == COF_NONE) COF_TRY(take_group(&self, context, g));
            if (last == COF_NONE || !cof_same_gaps(n, self.V + row * n, self.V + last * n))
                COF_TRY(take_pattern(&self, context, row));
            condition_row(&self, row);
            write_row(&self, last = row);
        }
    return COF_OK;
}

static cof_status infer(const cof_map *map, cof_context *context, const cof_data *data,
                        const cof_row_posterior *posterior)
{
    return condition((conditioner){joint_of(map), data, .posterior = posterior}, context);
}

/* Noises may correlate across nodes, so the latents' posterior does not hold all that a row tells.
 */
static cof_status outcome(const cof_map *map, cof_context *context, const cof_data *data,
                          const cof_row_posterior *posterior, const cof_outcome *result)
{
    (void)posterior;
    return condition((conditioner){joint_of(map), data, .outcome = result}, context);
}

/* Draws variables first .. first + count - 1 of each row into `drawn`, given the latents before
 * them, which `points` holds unless it is they that are drawn. A row's noise depends on the seed
 * and its number alone, so that nodes that are drawn apart still correlate. */
static cof_status draw(const joint_map *self, cof_context *context, const cof_points *points,
                       const uint64_t *seed, long first, long count, double *drawn)
{
    const cof_ram *ram = &self->ram;
    const long n = ram->n, Q = ram->Q, K = ram->K;
    COF_TRY(check_inputs(ram, context, points->data));
    COF_SCRATCH(scratch, context);
    double *L = cof_doubles(&scratch, ram->groups * n * n), *z = cof_doubles(&scratch, n);
    double *parents = cof_doubles(&scratch, K);
    COF_TRY(cof_arena_status(&scratch));
    for (long g = 0; g < ram->groups; g++) COF_TRY(factor_noise(self, context, g, L + g * n * n));
    for (long r = 0, row = points->first; r < points->count; r++, row++) {
        const long g = cof_ram_group(ram, points->data, row);
        cof_random random = cof_random_seeded(seed ? *seed : 0, (uint64_t)row);
        for (long i = 0; seed && i < first + count; i++) z[i] = cof_random_normal(&random);
        if (points->mean) cof_copy(Q, points->mean + r * Q, parents);
        cof_ram_inputs(ram, points->data, row, parents + Q);
        for (long i = first; i < first + count; i++) {
            const double value = cof_dot(K, self->A + (g * n + i) * K, parents) +
                                 cof_dot(i + 1, L + (g * n + i) * n, z);
            drawn[r * count + i - first] = value;
            if (i < Q) parents[i] = value;
        }
    }
    return COF_OK;
}

static cof_status draw_joint(const cof_map *map, cof_context *context, const cof_points *points,
                             const uint64_t *seed, double *drawn)
{
    const joint_map *self = joint_of(map);
    if (!points->mean) return draw(self, context, points, seed, 0, self->ram.Q, drawn);
    return draw(self, context, points, seed, first_column(self), map->node.D, drawn);
}

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    joint_map *self = COF_NEW(arena, joint_map, 1);
    COF_TRY(cof_linear_map.open(arena, node, fit, map));
    COF_TRY(cof_ram_of(arena, node->model, node->coding, &self->ram));
    self->map = **map;
    self->kind = *self->map.kind;
    self->kind.evidence = NULL;
    self->kind.infer = infer;
    self->kind.outcome = outcome;
    self->kind.draw = draw_joint;
    self->map.kind = &self->kind;
    *map = &self->map;
    return cof_ram_load(&self->ram, fit, &self->A, &self->S);
}

const cof_map_kind cof_joint_map = {
    .name = "linear", .at_mean = true, .turns = true, .open = open_map, .draw = draw_joint};
