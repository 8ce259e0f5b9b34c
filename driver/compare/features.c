#include "driver/compare/features.h"

#include "runtime/base/vector.h"

#include <math.h>

static long width_of(const cof_table *table, long column)
{
    return cof_table_is_text(table, column) ? table->levels[column].count : 1;
}

cof_status matrix_of(cof_arena *arena, long count, const cof_table *tables, row_list list,
                     matrix *made)
{
    *made = (matrix){.rows = list.count};
    for (const cof_table *table = tables; table < tables + count; table++)
        for (long c = 0; c < table->columns; c++) made->width += width_of(table, c);
    double *out = made->values = cof_doubles(arena, made->rows * made->width);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < list.count; i++)
        for (const cof_table *table = tables; table < tables + count; table++)
            for (long c = 0; c < table->columns; c++) {
                const double value = table->values[list.rows[i] * table->columns + c];
                if (isnan(value) || !cof_table_is_text(table, c))
                    cof_fill(width_of(table, c), value, out);
                else
                    out[(long)value] = 1;
                out += width_of(table, c);
            }
    return COF_OK;
}

void matrix_centre(matrix *training, matrix *other)
{
    const long D = training->width;
    matrix *const both[] = {training, other};
    for (long d = 0; d < D; d++) {
        double mean = 0, count = 0; /* a running mean, which is exact for a constant column */
        for (long n = 0; n < training->rows; n++)
            if (!isnan(training->values[n * D + d]))
                mean += (training->values[n * D + d] - mean) / ++count;
        for (long m = 0; m < COF_COUNT(both); m++)
            for (double *cell = both[m]->values + d; cell < both[m]->values + both[m]->rows * D;
                 cell += D)
                *cell = count > 0 ? *cell - mean : 0;
    }
}

static double root_mean_square(const matrix *from, long first, long width)
{
    double squares = 0, count = 0;
    for (long n = 0; n < from->rows; n++)
        for (long d = first; d < first + width; d++) {
            if (isnan(from->values[n * from->width + d])) continue;
            squares += cof_square(from->values[n * from->width + d]);
            count++;
        }
    return squares > 0 ? sqrt(squares / count) : 1;
}

cof_status predictors_of(const trial *self, row_list training, matrix *known, matrix *asked)
{
    const word_list *names = &self->work->predictors;
    cof_table *tables = COF_NEW(self->arena, cof_table, names->count);
    COF_TRY(cof_arena_status(self->arena));
    for (long t = 0; t < names->count; t++)
        tables[t] = *cof_tables_find(&self->work->tables, names->items[t]);
    COF_TRY(matrix_of(self->arena, names->count, tables, training, known));
    COF_TRY(matrix_of(self->arena, names->count, tables, self->held, asked));
    matrix_centre(known, asked);
    for (long t = 0, first = 0; t < names->count; t++) {
        long width = 0;
        for (long c = 0; c < tables[t].columns; c++) width += width_of(&tables[t], c);
        const double factor = 1 / root_mean_square(known, first, width);
        for (long n = 0; n < known->rows; n++)
            cof_scale(width, factor, known->values + n * known->width + first);
        for (long n = 0; n < asked->rows; n++)
            cof_scale(width, factor, asked->values + n * asked->width + first);
        first += width;
    }
    return COF_OK;
}

void matrix_standardise(matrix *training, matrix *other)
{
    const long D = training->width;
    for (long d = 0; d < D; d++) {
        const double spread = root_mean_square(training, d, 1);
        for (long n = 0; n < training->rows; n++) training->values[n * D + d] /= spread;
        for (long n = 0; n < other->rows; n++) other->values[n * D + d] /= spread;
    }
}

long matrix_varying_columns(const matrix *centred)
{
    long count = 0;
    for (long d = 0; d < centred->width; d++) {
        long n = 0;
        while (n < centred->rows && centred->values[n * centred->width + d] == 0) n++;
        count += n < centred->rows;
    }
    return count;
}

void matrix_close_gaps(matrix *centred)
{
    for (long i = 0; i < centred->rows * centred->width; i++)
        if (isnan(centred->values[i])) centred->values[i] = 0;
}
