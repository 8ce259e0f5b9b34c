/* Information criteria, the likelihood-ratio test against the unrestricted model, and the indices
 * made from it, all with N as the divisor. */
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

enum { MOST_TERMS = 100000, BISECTIONS = 45 };

/* x^a e^-x / Gamma(a + 1). */
static double gamma_term(double a, double x) { return exp(a * log(x) - x - cof_log_gamma(a + 1)); }

/* P(chi-square > value): by the lower tail's series, or by the upper tail's continued fraction. */
static double chi_square_tail(double freedom, double value)
{
    const double a = freedom / 2, x = value / 2;
    if (x <= 0) return 1;
    if (x < a + 1) {
        double term = 1, sum = 1;
        for (int n = 1; n < MOST_TERMS && term > 1e-16 * sum; n++) sum += term *= x / (a + n);
        return 1 - sum * gamma_term(a, x);
    }
    double rest = 0;
    for (int n = 100 + (int)(3 * sqrt(a)); n > 0; n--)
        rest = n * (a - n) / (x + 2 * n + 1 - a + rest);
    return a * gamma_term(a, x) / (x + 1 - a + rest);
}

/* A Poisson mixture of central tails, each of which follows from the one before. */
static double noncentral_tail(double freedom, double value, double shift)
{
    const double mean = shift / 2, reach = 8 * sqrt(mean) + 10, x = value / 2;
    const long first = (long)fmax(mean - reach, 0);
    double a = freedom / 2 + (double)first, tail = chi_square_tail(2 * a, value), sum = 0;
    double weight = gamma_term((double)first, mean), rise = gamma_term(a, x);
    for (long j = first; j < (long)(mean + reach); j++) {
        sum += weight * tail;
        weight *= mean / (double)(j + 1);
        tail += rise;
        rise *= x / ++a;
    }
    return sum;
}

/* The non-centrality under which `value` is exceeded with this probability. */
static double noncentrality(double freedom, double value, double probability)
{
    if (chi_square_tail(freedom, value) >= probability) return 0;
    const double reach = 10 * sqrt(value) + 10;
    double low = fmax(value - freedom - reach, 0), high = fmax(value - freedom, 0) + reach;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(noncentral_tail(freedom, value, middle) < probability ? &low : &high) = middle;
    }
    return low;
}

/* Independent columns, each with its own mean and variance. */
static double baseline_loglik(const cof_ml_problem *problem)
{
    double sum = 0;
    for (long d = 0; d < problem->D; d++)
        sum -= 0.5 * problem->count[d] * (COF_LOG_2PI + log(problem->variance[d]) + 1);
    return sum;
}

static void put_test(const cof_ml_problem *problem, double loglik, long parameters,
                     const cof_saturated *saturated, const cof_folder *folder)
{
    const double freedom = (double)(saturated->parameters - parameters);
    const double chi_square = fmax(2 * (saturated->loglik - loglik), 0);
    cof_save_number(folder, &COF_CHI_SQUARE, chi_square);
    cof_save_number(folder, &COF_DEGREES_OF_FREEDOM, freedom);
    if (freedom <= 0) return;
    const double base_freedom = (double)(saturated->parameters - 2 * problem->D);
    const double base = 2 * (saturated->loglik - baseline_loglik(problem));
    const double excess = fmax(chi_square - freedom, 0), worst = fmax(base - base_freedom, excess);
    const double unit = freedom * problem->N;
    cof_save_number(folder, &COF_P_VALUE, chi_square_tail(freedom, chi_square));
    cof_save_number(folder, &COF_CFI, worst > 0 ? 1 - excess / worst : 1);
    if (base > base_freedom && base_freedom > 0)
        cof_save_number(folder, &COF_TLI,
                        (base / base_freedom - chi_square / freedom) / (base / base_freedom - 1));
    cof_save_number(folder, &COF_RMSEA, sqrt(excess / unit));
    cof_save_number(folder, &COF_RMSEA_LOWER,
                    sqrt(noncentrality(freedom, chi_square, 0.05) / unit));
    cof_save_number(folder, &COF_RMSEA_UPPER,
                    sqrt(noncentrality(freedom, chi_square, 0.95) / unit));
}

cof_status cof_ml_put_indices(const cof_ml_problem *problem, const cof_ml_estimate *estimate,
                              double loglik, const cof_identification *found, cof_archive *fit)
{
    const cof_folder folder = cof_statistics_folder(fit);
    const double parameters = (double)found->parameters;
    const double deviance = -2 * (loglik + cof_data_log_jacobian(problem->data));
    cof_save_number(&folder, &COF_FREE_PARAMETERS, parameters);
    cof_save_number(&folder, &COF_FREE_ROTATIONS, (double)found->rotations);
    if (found->checked || found->unidentified > 0)
        cof_save_number(&folder, &COF_UNIDENTIFIED, (double)found->unidentified);
    else
        COF_ML_NOTE(fit, "Identification was not checked: the model is too large.");
    cof_save_number(&folder, &COF_AIC, deviance + 2 * parameters);
    cof_save_number(&folder, &COF_BIC, deviance + log(problem->N) * parameters);

    cof_saturated saturated;
    COF_TRY(cof_ml_saturate(problem, estimate, &saturated));
    if (saturated.absent)
        COF_ML_NOTE(fit, "There is no chi-square test: %s.", saturated.absent);
    else
        put_test(problem, loglik, found->parameters, &saturated, &folder);
    return COF_OK;
}
