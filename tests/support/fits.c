#include "runtime/trainer/fitting.h"

#include "runtime/base/linalg.h"
#include "tests/support/fits.h"

#include <string.h>

cof_tables blank_tables(const cof_model *model, long N, const long *widths)
{
    cof_tables tables = {N, cof_counting_names(&arena, N), 0,
                         COF_NEW(&arena, cof_table, model->slot_count)};
    for (long s = 0; s < model->slot_count; s++) {
        if (widths[s] == 0) continue;
        cof_table *table = &tables.tables[tables.count++];
        ASSERT_OK(cof_table_new(&arena, model->slots[s].name, N, tables.ids, widths[s], table));
        table->column_names = cof_counting_names(&arena, widths[s]);
    }
    return tables;
}

void mix_into(cof_table *table, long K, const double *X, const double *W, double noise,
              cof_random *random)
{
    cof_gemm(COF_N, COF_N, table->rows, table->columns, K, 1, X, W, 0, table->values);
    for (long i = 0; i < table->rows * table->columns; i++)
        table->values[i] += noise * cof_random_normal(random);
}

const cof_fit *fitted(const cof_model *model, const cof_tables *tables, cof_archive *archive)
{
    cof_fit *fit = COF_NEW(&arena, cof_fit, 1);
    cof_settings settings;
    ASSERT_OK(cof_settings_read(&arena, model, NULL, &settings));
    ASSERT_OK(cof_fit_tables(model, tables, &settings, archive));
    ASSERT_OK(cof_fit_open(&arena, model, archive, fit));
    return fit;
}

const cof_data *coded_for(const cof_fit *fit, cof_tables *tables)
{
    cof_data *data = COF_NEW(&arena, cof_data, 1);
    ASSERT_OK(cof_data_code(&arena, &fit->coding, tables, false, data));
    return data;
}

const double *numbers_at(const cof_fit *fit, const char *path)
{
    const cof_folder root = cof_root(fit->archive);
    const cof_entry *found = cof_find(&root, path);
    ck_assert_msg(found, "the fit has no %s", path);
    return found->numbers;
}

bool has_warning(const cof_fit *fit, const char *words)
{
    const cof_folder root = cof_root(fit->archive);
    const cof_entry *warnings = cof_find(&root, "warnings");
    for (long i = 0; warnings && i < warnings->shape.size[0]; i++)
        if (strstr(warnings->texts[i], words)) return true;
    return false;
}

double explained(const cof_table *predicted, const cof_table *truth)
{
    const long N = truth->rows, D = truth->columns;
    double error = 0, total = 0;
    for (long d = 0; d < D; d++) {
        double sum = 0;
        for (long i = d; i < N * D; i += D) {
            error += cof_square(predicted->values[i] - truth->values[i]);
            total += cof_square(truth->values[i]);
            sum += truth->values[i];
        }
        total -= sum * sum / (double)N;
    }
    return 1 - error / total;
}
