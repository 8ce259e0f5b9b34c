/* `scale = auto` keeps a column's units from deciding a fit. Where each column has its own noise,
 * each gets its own divisor, and units change nothing. One noise for all columns presumes one unit,
 * and the sizes within a unit are information: standardising joint positions raised the error of a
 * pose from 3.9 to 4.8. So those columns share a divisor, but for any in plainly other units. */
#include "runtime/data/scale.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

/* A spread beyond these multiples of the median is in other units. In twenty real tables of one
 * unit (pixels, joints, genes, spectra), the spreads lay between 1/50 and 7 times the median. */
static const double LARGEST_SPREAD = 8, SMALLEST_SPREAD = 0.01;

/* If more than this share of the columns are, the view has no unit of its own. */
static const double MOST_FOREIGN = 0.2;

/* The regression of each column on the others: its ridge, and the most rows and columns. */
static const double RIDGE = 0.02;
enum { REGRESSION_ROWS = 1000, REGRESSION_COLUMNS = 500 };

typedef struct {
    cof_arena *arena;
    const cof_table *table;
    const cof_column_summary *moments;
    long D;
    const long *columns; /* [D] */
    double *divisor;     /* [D] */
} scaling;

/* The standard deviation, times sqrt(kurtosis / 3) if the tails are heavy. A column that is nearly
 * always 0 then counts by the size of its rare values, which its deviation would blow up. */
static double spread_of(const cof_column_summary *moments, long c)
{
    const double kurtosis = isfinite(moments->kurtosis[c]) ? moments->kurtosis[c] : 3;
    return sqrt(moments->variance[c]) * sqrt(fmax(1, kurtosis / 3));
}

/* The geometric median of the divisors that are not marked, or 1 if all are. */
static double median_divisor(const scaling *self, const bool *marked, const long *order)
{
    long count = 0;
    for (long d = 0; d < self->D; d++) count += !marked[d];
    double median = 1;
    for (long i = 0, rank = 0; i < self->D; i++) {
        if (marked[order[i]]) continue;
        if (rank == (count - 1) / 2) median *= sqrt(self->divisor[order[i]]);
        if (rank++ == count / 2) median *= sqrt(self->divisor[order[i]]);
    }
    return median;
}

/* Multiplies each divisor by the root of the share of its column that the others leave unexplained.
 * That evens out the noise: at even spreads, a noisier column earns a false private dimension. */
static cof_status follow_noise(const scaling *self)
{
    const long D = self->D, N = cof_min(self->table->rows, REGRESSION_ROWS);
    if (D > REGRESSION_COLUMNS) return COF_OK;
    long *rows = COF_NEW(self->arena, long, N);
    double *Z = cof_doubles(self->arena, N * D), *C = cof_doubles(self->arena, D * D), seen = 0;
    COF_TRY(cof_arena_status(self->arena));
    for (long n = 0; n < N; n++) rows[n] = n * self->table->rows / N;
    cof_table sample;
    COF_TRY(cof_table_subset(self->arena, self->table, N, rows, &sample));
    for (long i = 0; i < N * D; i++) {
        const long c = self->columns[i % D];
        const double y = sample.values[i / D * sample.columns + c];
        Z[i] = isnan(y) ? 0 : (y - self->moments->mean[c]) / sqrt(self->moments->variance[c]);
        seen += isnan(y) ? 0 : 1 / (double)D;
    }
    cof_syrk(COF_T, D, N, 1 / fmax(seen, 1), Z, 0, C);
    for (long d = 0; d < D; d++) C[d * D + d] = fmax(C[d * D + d], 1);
    cof_add_diagonal(D, RIDGE + (double)D / fmax(seen, 1), C);
    if (!cof_invert_spd(D, C, NULL)) return COF_OK;
    for (long d = 0; d < D; d++) self->divisor[d] /= sqrt(C[d * D + d]);
    return COF_OK;
}

static cof_status share_divisor(const scaling *self)
{
    const long D = self->D;
    bool *foreign = COF_NEW(self->arena, bool, D);
    long *order = COF_NEW(self->arena, long, D), count = 0;
    COF_TRY(cof_arena_status(self->arena));
    cof_sort_order(D, self->divisor, order);
    const double usual = median_divisor(self, foreign, order);
    for (long d = 0; d < D; d++) {
        const double ratio = self->divisor[d] / usual;
        count += foreign[d] = ratio > LARGEST_SPREAD || ratio < SMALLEST_SPREAD;
    }
    if (count > 0) COF_TRY(follow_noise(self));
    if (count > 1 && (double)count > MOST_FOREIGN * (double)D) return COF_OK;
    cof_sort_order(D, self->divisor, order);
    const double common = median_divisor(self, foreign, order);
    for (long d = 0; d < D; d++) self->divisor[d] = foreign[d] ? self->divisor[d] / common : 1;
    return COF_OK;
}

cof_status cof_scale_columns(cof_context *context, const cof_slot *slot, const cof_table *table,
                             const cof_column_summary *moments, long D, const long *columns,
                             double *scale)
{
    COF_SCRATCH(scratch, context);
    const scaling self = {&scratch, table, moments, D, columns, cof_doubles(&scratch, D)};
    COF_TRY(cof_arena_status(&scratch));
    for (long d = 0; d < D; d++)
        self.divisor[d] = slot->scaling == COF_SCALE_AUTO      ? spread_of(moments, columns[d])
                          : slot->scaling == COF_SCALE_COLUMNS ? sqrt(moments->variance[columns[d]])
                                                               : 1;
    if (slot->scaling == COF_SCALE_AUTO && slot->has_one_noise) COF_TRY(share_divisor(&self));

    /* Under `view` and `auto`, a common factor gives the modelled cells a mean square of 1. */
    double cells = 0, squares = 0;
    for (long d = 0; d < D; d++) {
        const double count = moments->count[columns[d]];
        cells += count;
        squares += count * moments->variance[columns[d]] / self.divisor[d] / self.divisor[d];
    }
    const bool common = slot->scaling == COF_SCALE_VIEW || slot->scaling == COF_SCALE_AUTO;
    for (long d = 0; d < D; d++)
        scale[columns[d]] = self.divisor[d] * (common ? sqrt(squares / cells) : 1);
    return COF_OK;
}

const char *cof_scale_text(cof_arena *arena, const cof_slot *slot, const cof_slot_coding *coding)
{
    const char **others = COF_NEW(arena, const char *, coding->columns);
    long *scaled = COF_NEW(arena, long, coding->columns), lead = 0, modelled = 0, count = 0;
    if (!others || !scaled || slot->scaling != COF_SCALE_AUTO) return NULL;
    for (long cut = 0; cut < slot->cut_count; cut++) {
        const cof_content content = slot->cuts[cut].content;
        if (content != COF_MEASUREMENTS && content != COF_COORDINATES) continue;
        for (long d = 0; d < coding->layouts[cut].width; d++)
            scaled[modelled++] = coding->layouts[cut].column[d];
    }
    double common = 0; /* by a majority vote */
    for (long i = 0; i < modelled; i++) {
        if (lead == 0) common = coding->scale[scaled[i]];
        lead += coding->scale[scaled[i]] == common ? 1 : -1;
    }
    for (long i = 0; i < modelled; i++)
        if (coding->scale[scaled[i]] != common) others[count++] = coding->column_names[scaled[i]];
    if (modelled == 0) return NULL;
    if (count == 0) return "one divisor for all columns";
    if (2 * count >= modelled) return "a divisor for each column";
    return cof_format(arena, "one divisor, except for %s, in other units",
                      cof_list_names(arena, count, others));
}
