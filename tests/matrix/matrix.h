/* Models made by crossing the language's parts. choose.c picks them, and matrix_test.c fits them.
 */
#ifndef TESTS_MATRIX_MATRIX_H
#define TESTS_MATRIX_MATRIX_H

enum { FAMILY, MAP, LOADINGS, NOISE, PRIOR, POSTERIOR, FACTORS };

typedef struct {
    const struct cof_model *model;
    const char *words[FACTORS];
} matrix_row;

extern const matrix_row matrix_rows[];
extern const long matrix_row_count;

#endif
