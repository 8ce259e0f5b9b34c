#include "runtime/analyse/association.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Whole numbers are read as categories if they have few values, each in several rows. */
enum { MOST_CODES = 12, ROWS_PER_CODE = 3, FEWEST_ROWS = 4 };

/* One column of labels, at the n rows that have it. */
typedef struct {
    long n, levels;
    bool categorical, ordered;
    long *row, *group;    /* [n] */
    double *value, *rank; /* [n] */
} label;

/* rank [n] of x [n]; ties share their mean. */
static void rank_of(long n, const double *x, long *order, double *rank)
{
    cof_sort_order(n, x, order);
    for (long first = 0, end = 0; first < n; first = end) {
        for (end = first + 1; end < n && x[order[end]] == x[order[first]];) end++;
        for (long i = first; i < end; i++) rank[order[i]] = (double)(first + end - 1) / 2;
    }
}

static cof_status read_label(cof_arena *arena, const cof_table *table, long column, label *self)
{
    const long N = table->rows;
    *self = (label){.row = COF_NEW(arena, long, N),
                    .group = COF_NEW(arena, long, N),
                    .value = cof_doubles(arena, N),
                    .rank = cof_doubles(arena, N)};
    long *order = COF_NEW(arena, long, N), *sorted = NULL;
    COF_TRY(cof_arena_status(arena));
    const bool text = cof_table_is_text(table, column);
    cof_levels levels;
    if (text) COF_TRY(cof_table_groups(arena, table, column, &levels, &sorted));
    bool whole = !(table->dates && table->dates[column]);
    for (long i = 0; i < N; i++) {
        const double value = table->values[i * table->columns + column];
        if (!isfinite(value)) continue;
        whole &= value == floor(value);
        self->row[self->n] = i;
        self->value[self->n++] = text ? (double)sorted[i] : value;
    }
    rank_of(self->n, self->value, order, self->rank);
    for (long i = 0; i < self->n; i++) {
        self->levels += i == 0 || self->value[order[i]] != self->value[order[i - 1]];
        self->group[order[i]] = self->levels - 1;
    }
    const bool declared = text || (table->categories && table->categories[column]);
    self->categorical = declared || (whole && self->levels <= MOST_CODES &&
                                     self->levels * ROWS_PER_CODE <= self->n);
    self->ordered = !declared || self->levels == 2;
    return COF_OK;
}

static double correlation(long n, const double *x, const double *y)
{
    const double mx = cof_sum(n, x) / (double)n, my = cof_sum(n, y) / (double)n;
    double xx = 0, xy = 0, yy = 0;
    for (long i = 0; i < n; i++) {
        xx += cof_square(x[i] - mx);
        yy += cof_square(y[i] - my);
        xy += (x[i] - mx) * (y[i] - my);
    }
    const double r = xy / sqrt(xx) / sqrt(yy);
    return isfinite(r) ? r : 0;
}

/* The share of the variance of x [n] that lies between the groups. */
static double between_groups(const label *self, const double *x, double *work /* [2,levels] */)
{
    double *sum = work, *count = work + self->levels, total = 0, between = 0;
    const double mean = cof_sum(self->n, x) / (double)self->n;
    cof_fill(2 * self->levels, 0, work);
    for (long i = 0; i < self->n; i++) {
        sum[self->group[i]] += x[i] - mean;
        count[self->group[i]]++;
        total += cof_square(x[i] - mean);
    }
    for (long g = 0; g < self->levels; g++) between += cof_square(sum[g]) / count[g];
    return total > 0 ? between / total : 0;
}

static cof_status test(const cof_fit *fit, const label *self, cof_association *result)
{
    COF_SCRATCH(scratch, fit->context);
    const long n = self->n, Q = fit->model->dimension_count;
    double *x = cof_doubles(&scratch, n), *rank = cof_doubles(&scratch, n);
    double *work = cof_doubles(&scratch, 2 * self->levels);
    long *order = COF_NEW(&scratch, long, n);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < n; i++) x[i] = fit->mean[self->row[i] * Q + result->dimension];
    rank_of(n, x, order, rank);
    const double r = correlation(n, x, self->value);
    const double plain = self->categorical ? between_groups(self, x, work) : r * r;
    const double ranked = self->categorical ? between_groups(self, rank, work)
                                            : cof_square(correlation(n, rank, self->rank));
    const double used = self->categorical ? (double)self->levels - 1 : 1;
    const double free = (double)n - 1 - used;
    result->categorical = self->categorical;
    result->rows = n;
    result->r2 = fmax(0, 1 - (1 - plain) * (used + free) / free);
    result->correlation = self->ordered ? r : NAN;
    result->p = cof_beta_cdf(free / 2, used / 2, 1 - ranked);
    return COF_OK;
}

static cof_status adjust_and_sort(cof_context *context, cof_associations *all)
{
    COF_SCRATCH(scratch, context);
    const long count = all->count;
    double *key = cof_doubles(&scratch, count), floor = 0;
    long *order = COF_NEW(&scratch, long, count);
    cof_association *copy = COF_NEW(&scratch, cof_association, count);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < count; i++) key[i] = all->of[i].p;
    cof_sort_order(count, key, order);
    for (long i = 0; i < count; i++) {
        cof_association *each = &all->of[order[i]];
        floor = each->adjusted = fmin(1, fmax(floor, each->p * (double)(count - i)));
        all->significant += floor < COF_ASSOCIATION_LEVEL;
        key[order[i]] = (floor < COF_ASSOCIATION_LEVEL ? 0 : 2) - each->r2;
        copy[order[i]] = *each;
    }
    cof_sort_order(count, key, order);
    for (long i = 0; i < count; i++) all->of[i] = copy[order[i]];
    return COF_OK;
}

cof_status cof_associate(cof_arena *arena, const cof_fit *fit, const bool *tested,
                         const cof_table *labels, cof_associations *associations)
{
    const long Q = fit->model->dimension_count;
    *associations = (cof_associations){.of = COF_NEW(arena, cof_association, Q * labels->columns)};
    COF_TRY(cof_arena_status(arena));
    for (long column = 0; column < labels->columns; column++) {
        COF_SCRATCH(scratch, fit->context);
        label self;
        COF_TRY(read_label(&scratch, labels, column, &self));
        if (self.n < FEWEST_ROWS || self.levels < 2) continue;
        if (self.categorical && self.levels > self.n - 2) continue;
        for (long q = 0; q < Q; q++) {
            if (!tested[q]) continue;
            cof_association *result = &associations->of[associations->count++];
            *result = (cof_association){.dimension = q, .label = column};
            COF_TRY(test(fit, &self, result));
        }
    }
    return adjust_and_sort(fit->context, associations);
}
