/* Fits the model of sensors.cof to simulated readings, and predicts one instrument from the other.
 */
#include <cofactor.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRAINING = 400, NEW = 100, CHEAP = 6, PRECISE = 3 };

extern const cofactor_model cof_model_sensors;

static double cheap[TRAINING + NEW][CHEAP], precise[TRAINING + NEW][PRECISE];

static double normal(void)
{
    const double radius = sqrt(-2 * log((rand() + 1.0) / (RAND_MAX + 1.0)));
    return radius * cos(6.283185307179586 * rand() / RAND_MAX);
}

static void simulate(void)
{
    for (int n = 0; n < TRAINING + NEW; n++) {
        const double process = normal(), drift = normal(), small_drift = 0.2 * normal();
        for (int d = 0; d < CHEAP; d++) cheap[n][d] = process * cos(d) + drift + 0.3 * normal();
        for (int d = 0; d < PRECISE; d++)
            precise[n][d] = 20 + process * (d + 1) + small_drift + 0.05 * normal();
    }
    cheap[3][1] = NAN; /* a reading that was lost */
}

static void print_warning(void *stream, const char *text)
{
    fprintf(stream, "warning: %s\n", text);
}

static void print_accuracy(const cofactor_table *mean, const cofactor_table *sd)
{
    double squares = 0, covered = 0;
    for (int n = 0; n < NEW; n++)
        for (int d = 0; d < PRECISE; d++) {
            const double error = mean->values[n * PRECISE + d] - precise[TRAINING + n][d];
            squares += error * error;
            covered += fabs(error) < 1.645 * sd->values[n * PRECISE + d];
        }
    printf("rmse %.2f; 90%% intervals cover %.0f%%\n", sqrt(squares / (NEW * PRECISE)),
           100 * covered / (NEW * PRECISE));
}

int main(void)
{
    simulate();
    const cofactor_table training[] = {
        {.name = "cheap", .rows = TRAINING, .columns = CHEAP, .values = cheap[0]},
        {.name = "precise", .rows = TRAINING, .columns = PRECISE, .values = precise[0]}};
    const cofactor_table readings = {
        .name = "cheap", .rows = NEW, .columns = CHEAP, .values = cheap[TRAINING]};

    cofactor_fit *fit = cofactor_new(&cof_model_sensors);
    if (!fit) return EXIT_FAILURE;
    cofactor_on_warning(fit, print_warning, stderr);

    cofactor_table mean, sd;
    const int failed = cofactor_set(fit, "restarts", "3") || cofactor_train(fit, 2, training) ||
                       cofactor_predict(fit, 1, &readings, "precise", &mean, &sd) ||
                       cofactor_save(fit, "sensors.h5");
    if (failed)
        fprintf(stderr, "error: %s\n", cofactor_error(fit));
    else
        print_accuracy(&mean, &sd);
    cofactor_free(fit);
    return failed;
}
