/* A host of the C interface that has a locale of its own. It is built as a shared object. */
#include <cofactor.h>

#include <locale.h>
#include <stdio.h>
#include <string.h>

extern const cofactor_model cof_model_ppca;

enum { ROWS = 50, COLUMNS = 4 };

static void count_warning(void *count, const char *text)
{
    (void)text;
    *(int *)count += strcmp(localeconv()->decimal_point, ",") == 0;
}

/* Prints the summary; and on standard error, a half and how many warnings came in its locale. */
int main(int argc, char **argv)
{
    if (argc != 2 || !setlocale(LC_NUMERIC, argv[1])) return 3;
    double values[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i] = i % COLUMNS ? i * i % 37 / 7.0 : 1;
    const cofactor_table table = {"a", ROWS, COLUMNS, values, NULL};
    int warnings = 0;
    cofactor_fit *fit = cofactor_new(&cof_model_ppca);
    cofactor_on_warning(fit, count_warning, &warnings);
    const int failed = cofactor_set(fit, "restarts", "2.0") || cofactor_train(fit, 1, &table) ||
                       cofactor_save(fit, "fit.h5") || cofactor_load(fit, "fit.h5");
    puts(failed ? cofactor_error(fit) : cofactor_summary(fit));
    fprintf(stderr, "%.1f %s\n", 0.5, warnings > 0 ? "warned" : "silent");
    cofactor_free(fit);
    return failed;
}
