/* Covariance matrices and their gradients, cut into the strips that the generated loops take. */
#include "runtime/kernels/loops.h"

#include "runtime/base/linalg.h"

enum { CHUNK = 64, DISTINCT = -2 * COF_STRIP }; /* rows in a call; a diagonal that none is on */

/* Some rows of a matrix, against the strip's `width` columns. */
typedef struct {
    long count, width;
    const double *X;
    bool on_diagonal; /* the first rows are the columns themselves */
    long stride;      /* of the matrix */
} panel;

cof_status cof_covariance_init(cof_covariance *covariance, cof_arena *arena,
                               const cof_kernel *kernel, long K, const double *theta)
{
    const long vectors = CHUNK + 2 * K + cof_kernel_size(kernel, K);
    *covariance = (cof_covariance){kernel, K, theta, cof_doubles(arena, vectors * COF_STRIP)};
    return cof_arena_status(arena);
}

/* A strip of the points Z [width,K]. Spare lanes repeat the last. Between calls, the scratch for
 * gradients is zero. */
static cof_strip strip_of(const cof_covariance *covariance, long width, const double *Z)
{
    const long K = covariance->K;
    double *packed = covariance->scratch + CHUNK * COF_STRIP;
    for (long j = 0; j < COF_STRIP; j++) {
        const double *z = Z + cof_min(j, width - 1) * K;
        for (long q = 0; q < K; q++) packed[q * COF_STRIP + j] = z[q];
    }
    return (cof_strip){.K = K,
                       .theta = covariance->theta,
                       .Z = packed,
                       .C = covariance->scratch,
                       .dZ = packed + K * COF_STRIP,
                       .d_theta = packed + 2 * K * COF_STRIP};
}

static void aim(cof_strip *strip, const panel *rows, long first)
{
    strip->count = cof_min(CHUNK, rows->count - first);
    strip->X = rows->X + first * strip->K;
    strip->diagonal = rows->on_diagonal && first == 0 ? 0 : DISTINCT;
}

static void fill_panel(const cof_covariance *covariance, cof_strip strip, panel rows, double *C)
{
    for (long first = 0; first < rows.count; first += CHUNK) {
        aim(&strip, &rows, first);
        covariance->kernel->covariance->forward(&strip);
        for (long i = 0; i < strip.count; i++)
            for (long j = 0; j < rows.width; j++)
                C[(first + i) * rows.stride + j] = strip.C[i * COF_STRIP + j];
    }
}

static void backprop_panel(const cof_covariance *covariance, cof_strip strip, panel rows,
                           double factor, const double *dC, double *dX)
{
    for (long first = 0; first < rows.count; first += CHUNK) {
        aim(&strip, &rows, first);
        strip.dX = dX ? dX + first * strip.K : NULL;
        for (long i = 0; i < strip.count; i++)
            for (long j = 0; j < COF_STRIP; j++)
                strip.C[i * COF_STRIP + j] =
                    j < rows.width ? factor * dC[(first + i) * rows.stride + j] : 0;
        covariance->kernel->covariance->backprop(&strip);
    }
}

static void take_columns(const cof_strip *strip, long width, double *dZ)
{
    for (long j = 0; dZ && j < width; j++)
        for (long q = 0; q < strip->K; q++) dZ[j * strip->K + q] += strip->dZ[q * COF_STRIP + j];
    cof_fill(strip->K * COF_STRIP, 0, strip->dZ);
}

static void take_theta(const cof_covariance *covariance, double *d_theta)
{
    const long size = cof_kernel_size(covariance->kernel, covariance->K);
    double *lanes = covariance->scratch + (CHUNK + 2 * covariance->K) * COF_STRIP;
    for (long i = 0; d_theta && i < size; i++)
        d_theta[i] += cof_sum(COF_STRIP, lanes + i * COF_STRIP);
    cof_fill(size * COF_STRIP, 0, lanes);
}

static double *row_of(double *matrix, long row, long K) { return matrix ? matrix + row * K : NULL; }

void cof_covariance_cross(const cof_covariance *covariance, long n, const double *X, long m,
                          const double *Z, double *C)
{
    for (long j = 0; j < m; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, m - j);
        fill_panel(covariance, strip_of(covariance, width, Z + j * covariance->K),
                   (panel){n, width, X, false, m}, C + j);
    }
}

void cof_covariance_cross_backprop(const cof_covariance *covariance, long n, const double *X,
                                   long m, const double *Z, const double *dC, double *dX,
                                   double *dZ, double *d_theta)
{
    const long K = covariance->K;
    for (long j = 0; j < m; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, m - j);
        const cof_strip strip = strip_of(covariance, width, Z + j * K);
        backprop_panel(covariance, strip, (panel){n, width, X, false, m}, 1, dC + j, dX);
        take_columns(&strip, width, row_of(dZ, j, K));
    }
    take_theta(covariance, d_theta);
}

void cof_covariance_gram(const cof_covariance *covariance, long n, const double *X, double *C)
{
    for (long j = 0; j < n; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, n - j);
        const double *Z = X + j * covariance->K;
        fill_panel(covariance, strip_of(covariance, width, Z), (panel){n - j, width, Z, true, n},
                   C + j * n + j);
    }
    cof_mirror_lower(n, C);
}

void cof_covariance_gram_backprop(const cof_covariance *covariance, long n, const double *X,
                                  const double *dC, double *dX, double *d_theta)
{
    const long K = covariance->K;
    for (long j = 0; j < n; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, n - j), below = j + width;
        const cof_strip strip = strip_of(covariance, width, X + j * K);
        backprop_panel(covariance, strip, (panel){width, width, X + j * K, true, n}, 1,
                       dC + j * n + j, row_of(dX, j, K));
        if (below < n) /* these entries stand for those above the diagonal too */
            backprop_panel(covariance, strip, (panel){n - below, width, X + below * K, false, n}, 2,
                           dC + below * n + j, row_of(dX, below, K));
        take_columns(&strip, width, row_of(dX, j, K));
    }
    take_theta(covariance, d_theta);
}

/* Both diagonals are taken from square blocks, since a strip costs no more than one column. */
void cof_covariance_diagonal(const cof_covariance *covariance, long n, const double *X, double *c)
{
    for (long j = 0; j < n; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, n - j);
        double block[COF_STRIP * COF_STRIP] = {0};
        const double *Z = X + j * covariance->K;
        fill_panel(covariance, strip_of(covariance, width, Z),
                   (panel){width, width, Z, true, COF_STRIP}, block);
        for (long i = 0; i < width; i++) c[j + i] = block[i * COF_STRIP + i];
    }
}

void cof_covariance_diagonal_backprop(const cof_covariance *covariance, long n, const double *X,
                                      const double *dc, double *dX, double *d_theta)
{
    const long K = covariance->K;
    for (long j = 0; j < n; j += COF_STRIP) {
        const long width = cof_min(COF_STRIP, n - j);
        double block[COF_STRIP * COF_STRIP] = {0};
        for (long i = 0; i < width; i++) block[i * COF_STRIP + i] = dc[j + i];
        const cof_strip strip = strip_of(covariance, width, X + j * K);
        backprop_panel(covariance, strip, (panel){width, width, X + j * K, true, COF_STRIP}, 1,
                       block, row_of(dX, j, K));
        take_columns(&strip, width, row_of(dX, j, K));
    }
    take_theta(covariance, d_theta);
}
