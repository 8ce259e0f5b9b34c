#include "runtime/train/factors/orient.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/factors/rotate.h"

#include <math.h>

const char *const cof_rotation_names[] = {[COF_ROTATE_NONE] = "none",
                                          [COF_VARIMAX] = "varimax",
                                          [COF_PROMAX] = "promax",
                                          [COF_OBLIMIN] = "oblimin"};

/* A factor with less information than this has no loadings to rotate. */
static const double EMPTY_FACTOR = 1e-8;

/* The k dimensions of one kind, which become R times themselves. */
typedef struct {
    cof_context *context;
    const cof_model *model;
    const cof_factors *factors;
    long k, *members, *order;
    double *variance; /* [D] of each column */
    double *unit; /* [D] in which loadings are compared: the column's sd if it has its own noise */
    double *W, *turned;     /* [k,D] the kind's loadings, and R W */
    double *R, *V, *square; /* [k,k] */
    double *strength;       /* [k] */
} kind;

double cof_factor_sign(long D, const double *loadings, const double *unit)
{
    double sum = 0;
    for (long d = 0; d < D; d++) sum += loadings[d] / unit[d];
    return sum < 0 ? -1 : 1;
}

static void gather_square(const kind *self, const double *all, double *own)
{
    const long k = self->k, Q = self->model->dimension_count;
    for (long i = 0; i < k; i++)
        for (long j = 0; j < k; j++) own[i * k + j] = all[self->members[i] * Q + self->members[j]];
}

/* Makes the factors uncorrelated and their information diagonal, the largest first. */
static bool principal_axes(const kind *self)
{
    const long k = self->k;
    double *L = self->square;
    gather_square(self, self->factors->Phi, L);
    if (!cof_cholesky(k, L)) return false;
    gather_square(self, self->factors->information, self->V);
    cof_gemm(COF_N, COF_N, k, k, k, 1, self->V, L, 0, self->R);
    cof_gemm(COF_T, COF_N, k, k, k, 1, L, self->R, 0, self->V);
    if (!cof_eigen(k, self->V, self->strength)) return false;
    cof_gemm(COF_N, COF_T, k, k, k, 1, self->V, L, 0, self->R);
    return true;
}

static cof_status rotate(const kind *self, cof_rotation rotation)
{
    const long k = self->k, D = self->factors->D;
    long live = 0, loaded = 0;
    while (live < k && self->strength[live] > EMPTY_FACTOR) live++;
    if (live < 2) return COF_OK;
    double *A = self->turned;
    cof_gemm(COF_N, COF_N, live, D, k, 1, self->R, self->W, 0, A);
    for (long i = 0; i < live * D; i++) /* keeps the columns that the kind loads on */
        if (self->W[i % D] != 0) A[loaded++] = A[i] / sqrt(self->variance[i % D]);
    if (loaded / live < live) return COF_OK;
    COF_TRY(cof_rotate(self->context, rotation, live, loaded / live, A, self->V));
    cof_gemm(COF_N, COF_N, live, k, live, 1, self->V, self->R, 0, self->square);
    cof_copy(live * k, self->square, self->R);
    return COF_OK;
}

static bool has_full_noise(const cof_model *model, long dimension)
{
    for (long s = 0; s < model->node_count; s++) {
        const cof_node_spec *spec = &model->nodes[s];
        if (spec->family->is_gaussian && spec->noise == COF_NOISE_FULL &&
            cof_node_takes(spec, dimension))
            return true;
    }
    return false;
}

/* Under full noise the principal axes keep their order, which is that of the canonical
 * correlations. Otherwise the largest sum of squared loadings comes first. */
static cof_status orient_kind(const kind *self, cof_rotation rotation, double *T)
{
    const long k = self->k, D = self->factors->D, Q = self->model->dimension_count;
    for (long i = 0; i < k; i++)
        cof_copy(D, self->factors->W + self->members[i] * D, self->W + i * D);
    cof_identity(k, self->R);
    bool is_ordered = false;
    if (k > 1 && cof_dimension_rotates(self->model, self->members[0])) {
        if (!principal_axes(self))
            return COF_FAIL_NUMERIC(self->context, "the factors' axes could not be found");
        if (rotation != COF_ROTATE_NONE) COF_TRY(rotate(self, rotation));
        is_ordered = rotation == COF_ROTATE_NONE && has_full_noise(self->model, self->members[0]);
    }
    cof_gemm(COF_N, COF_N, k, D, k, 1, self->R, self->W, 0, self->turned);
    cof_fill(k, 0, self->strength);
    for (long i = 0; !is_ordered && i < k; i++)
        for (long d = 0; d < D; d++)
            self->strength[i] -= cof_square(self->turned[i * D + d] / self->unit[d]);
    cof_sort_order(k, self->strength, self->order);
    for (long i = 0; i < k; i++) {
        const long from = self->order[i], to = self->members[i];
        const double sign = cof_factor_sign(D, self->turned + from * D, self->unit);
        for (long j = 0; j < k; j++) T[to * Q + self->members[j]] = sign * self->R[from * k + j];
        for (long d = 0; d < D; d++) /* adding 0 turns -0 into 0 */
            self->factors->W[to * D + d] = sign * self->turned[from * D + d] + 0.0;
    }
    return COF_OK;
}

cof_status cof_factors_orient(cof_context *context, const cof_model *model, cof_rotation rotation,
                              const cof_factors *factors, double *T, double *mixing)
{
    const long Q = model->dimension_count, D = factors->D;
    COF_SCRATCH(scratch, context);
    kind self = {context,
                 model,
                 factors,
                 .members = COF_NEW(&scratch, long, Q),
                 .order = COF_NEW(&scratch, long, Q),
                 .variance = cof_copy_doubles(&scratch, factors->noise, D),
                 .unit = cof_doubles(&scratch, D),
                 .W = cof_doubles(&scratch, Q * D),
                 .turned = cof_doubles(&scratch, Q * D),
                 .R = cof_doubles(&scratch, Q * Q),
                 .V = cof_doubles(&scratch, Q * Q),
                 .square = cof_doubles(&scratch, Q * Q),
                 .strength = cof_doubles(&scratch, Q)};
    if (!T) T = cof_doubles(&scratch, Q * Q);
    if (!mixing) mixing = cof_doubles(&scratch, Q * Q);
    COF_TRY(cof_arena_status(&scratch));
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, factors->Phi, factors->W, 0, self.W);
    for (long q = 0; q < Q; q++)
        for (long d = 0; d < D; d++) self.variance[d] += factors->W[q * D + d] * self.W[q * D + d];
    for (long d = 0; d < D; d++) self.unit[d] = factors->own_noise[d] ? sqrt(self.variance[d]) : 1;

    cof_identity(Q, T);
    for (long q = 0; q < Q; q++) {
        self.k = cof_list_kind(model, q, self.members);
        if (self.k > 0 && cof_dimension_moves(model, q)) COF_TRY(orient_kind(&self, rotation, T));
    }
    cof_transpose(Q, Q, T, mixing);
    if (!cof_invert(Q, mixing, NULL))
        return COF_FAIL_NUMERIC(context, "the rotation made two factors the same");
    cof_gemm(COF_N, COF_N, Q, Q, Q, 1, mixing, factors->Phi, 0, self.square);
    cof_gemm(COF_N, COF_T, Q, Q, Q, 1, self.square, mixing, 0, factors->Phi);
    cof_mirror_lower(Q, factors->Phi);
    for (long q = 0; q < Q; q++) factors->Phi[q * Q + q] = 1;
    return COF_OK;
}

bool cof_latent_is_oblique(const cof_model *model, const cof_latent *latent, cof_rotation rotation)
{
    if (latent->prior == COF_PRIOR_CORRELATED) return true;
    if (rotation != COF_PROMAX && rotation != COF_OBLIMIN) return false;
    for (long q = latent->offset; q < latent->offset + latent->size; q++)
        for (long other = latent->offset; other < q; other++)
            if (cof_same_nodes(model, q, other) && cof_dimension_rotates(model, q)) return true;
    return false;
}

void cof_factors_put(const cof_model *model, cof_rotation rotation, const double *Phi,
                     cof_archive *fit)
{

    const cof_folder root = cof_root(fit);
    cof_save_text(&root, &COF_ROTATION, cof_rotation_names[rotation]);
    for (long i = 0; i < model->latent_count; i++)
        if (cof_latent_is_oblique(model, &model->latents[i], rotation))
            cof_latent_save_square(&model->latents[i], fit, &COF_CORRELATION,
                                   model->dimension_count, Phi);
}
