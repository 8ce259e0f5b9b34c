#include "driver/stack/features.h"

#include "runtime/base/moments.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status matrix_of(cof_arena *arena, long count, const cof_table *tables, row_list list,
                     matrix *made)
{
    *made = (matrix){.rows = list.count};
    for (long t = 0; t < count; t++) made->width += cof_indicator_width(&tables[t]);
    double *out = made->values = cof_doubles(arena, made->rows * made->width);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < list.count; i++)
        for (const cof_table *table = tables; table < tables + count; table++)
            for (long c = 0; c < table->columns; c++) {
                const long n = list.rows ? list.rows[i] : i;
                const double value = table->values[n * table->columns + c];
                const bool is_text = cof_table_is_text(table, c);
                const long width = is_text ? table->levels[c].count : 1;
                if (isnan(value) || !is_text)
                    cof_fill(width, value, out);
                else
                    out[(long)value] = 1;
                out += width;
            }
    return COF_OK;
}

cof_status matrix_of_named(cof_arena *arena, const cof_tables *tables, cof_names names,
                           row_list list, matrix *made)
{
    cof_table *named = COF_NEW(arena, cof_table, names.count);
    COF_TRY(cof_arena_status(arena));
    for (long t = 0; t < names.count; t++) named[t] = *cof_tables_find(tables, names.names[t]);
    return matrix_of(arena, names.count, named, list, made);
}

cof_status centring_of(cof_arena *arena, const matrix *training, cof_standardiser *made)
{
    cof_column_moments own;
    COF_TRY(cof_measure_columns(arena, training->rows, training->width, training->values, &own));
    *made = (cof_standardiser){training->width, own.mean, own.count};
    for (long k = 0; k < made->K; k++) made->factor[k] = own.count[k] > 0;
    return COF_OK;
}

void share_divisor(const matrix *training, long first, long width, cof_standardiser *centring)
{
    double squares = 0, count = 0;
    for (long n = 0; n < training->rows; n++)
        for (long k = first; k < first + width; k++) {
            const double value = training->values[n * training->width + k];
            if (isnan(value)) continue;
            squares += cof_square(value - centring->center[k]);
            count++;
        }
    if (squares > 0) cof_scale(width, sqrt(count / squares), centring->factor + first);
}

void matrix_standardise(const cof_standardiser *by, matrix *rows)
{
    for (long n = 0; n < rows->rows; n++)
        for (long k = 0; k < by->K; k++) {
            double *cell = rows->values + n * rows->width + k;
            *cell = by->factor[k] != 0 ? (*cell - by->center[k]) * by->factor[k] : 0;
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

void matrix_gap_shares(const matrix *rows, double *shares)
{
    for (long n = 0; n < rows->rows; n++) {
        long gaps = 0;
        for (long k = 0; k < rows->width; k++)
            gaps += isnan(rows->values[n * rows->width + k]) != 0;
        shares[n] = (double)gaps / (double)cof_max(rows->width, 1);
    }
}
