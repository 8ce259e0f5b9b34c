#include "runtime/train/gradient/unmix.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

/* Replaces the listed columns [size] of the matrix `name` by their product with B [size,size]. */
static cof_status multiply(const cof_folder *folder, const char *name, long size,
                           const long *columns, cof_op op, const double *B)
{
    const cof_entry *entry = cof_find(folder, name);
    if (!entry) return COF_OK;
    COF_SCRATCH(scratch, folder->archive->context);
    const long rows = entry->shape.size[0], width = entry->shape.size[1];
    double *before = cof_doubles(&scratch, rows * size),
           *after = cof_doubles(&scratch, rows * size);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < rows * size; i++)
        before[i] = entry->numbers[i / size * width + columns[i % size]];
    cof_gemm(COF_N, op, rows, size, size, 1, before, B, 0, after);
    for (long i = 0; i < rows * size; i++)
        entry->numbers[i / size * width + columns[i % size]] = after[i];
    return COF_OK;
}

cof_status cof_unmix(const cof_model *model, const cof_coding *coding, const cof_latent *latent,
                     cof_archive *fit)
{
    const long size = latent->size;
    const cof_folder folder = cof_latent_folder(latent, fit);
    const cof_folder unmixing = cof_subfolder(&folder, "unmixing");
    const double *R = NULL;
    COF_TRY(cof_get(&unmixing, "matrix", COF_MATRIX(size, size), &R));
    COF_SCRATCH(scratch, fit->context);
    double *inverse = cof_copy_doubles(&scratch, R, size * size);
    double *squares = cof_doubles(&scratch, size * size), logdet = 0;
    long *columns = COF_NEW(&scratch, long, size);
    COF_TRY(cof_arena_status(&scratch));
    if (!cof_invert(size, inverse, &logdet)) return COF_NUMERIC;
    for (long i = 0; i < size * size; i++) squares[i] = cof_square(R[i]);
    for (long k = 0; k < size; k++) columns[k] = k;
    COF_TRY(multiply(&folder, "mean", size, columns, COF_T, R));
    COF_TRY(multiply(&folder, "variance", size, columns, COF_T, squares));
    cof_remove_folder(&unmixing);

    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, coding, s);
        const cof_folder own = cof_node_folder(&node, fit);
        bool uses_block = false;
        for (long k = 0; k < node.spec->dimension_count; k++) {
            const long q = node.spec->dimensions[k] - latent->offset;
            if (q < 0 || q >= size) continue;
            columns[q] = k;
            uses_block = true;
        }
        if (uses_block) COF_TRY(multiply(&own, "loadings", size, columns, COF_N, inverse));
    }
    return COF_OK;
}
