/* Information criteria, the likelihood-ratio test against the unrestricted model, and the indices
 * made from it, all with N as the divisor. */
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

enum { BISECTIONS = 45 };

/* x^a e^-x / Gamma(a + 1). */
static double gamma_term(double a, double x) { return exp(a * log(x) - x - cof_log_gamma(a + 1)); }

/* A Poisson mixture of central tails, each of which follows from the one before. */
static double noncentral_tail(double freedom, double value, double shift)
{
    const double mean = shift / 2, reach = 8 * sqrt(mean) + 10, x = value / 2;
    const long first = (long)fmax(mean - reach, 0);
    double a = freedom / 2 + (double)first, tail = cof_chi_square_tail(2 * a, value), sum = 0;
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
    if (cof_chi_square_tail(freedom, value) >= probability) return 0;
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

static void put_test(const cof_ml_problem *problem, long groups, double loglik, double baseline,
                     long parameters, const cof_saturated *saturated, const cof_folder *folder)
{
    const double freedom = (double)(saturated->parameters - parameters);
    const double chi_square = fmax(2 * (saturated->loglik - loglik), 0);
    cof_save_number(folder, &COF_CHI_SQUARE, chi_square);
    cof_save_number(folder, &COF_DEGREES_OF_FREEDOM, freedom);
    cof_save_number(folder, &COF_SRMR, saturated->srmr);
    if (freedom <= 0) return;
    const double base_freedom = (double)(saturated->parameters - 2 * problem->D * groups);
    const double base = 2 * (saturated->loglik - baseline);
    const double excess = fmax(chi_square - freedom, 0), worst = fmax(base - base_freedom, excess);
    const double unit = freedom * problem->N / (double)groups;
    cof_save_number(folder, &COF_P_VALUE, cof_chi_square_tail(freedom, chi_square));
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

cof_status cof_ml_put_indices(const cof_ml_problem *problem, long count,
                              const cof_ml_fitted *groups, double loglik,
                              const cof_identification *found, cof_archive *fit)
{
    const cof_folder folder = cof_statistics_folder(fit);
    const double parameters = (double)found->parameters;
    const double deviance = -2 * (loglik + cof_data_log_jacobian(problem->data));
    if (found->unidentified > 0)
        COF_FIT_WARN(
            fit,
            "the model is not identified: %ld combination%s of its parameters%s can change "
            "without changing the fit; use fewer factors, or give each more columns",
            found->unidentified, found->unidentified == 1 ? "" : "s",
            found->rotations > 0 ? ", besides rotations," : "");
    cof_save_number(&folder, &COF_FREE_PARAMETERS, parameters);
    cof_save_number(&folder, &COF_FREE_ROTATIONS, (double)found->rotations);
    if (found->checked || found->unidentified > 0)
        cof_save_number(&folder, &COF_UNIDENTIFIED, (double)found->unidentified);
    else
        COF_ML_NOTE(fit, "Identification was not checked: the model is too large.");
    cof_save_number(&folder, &COF_AIC, deviance + 2 * parameters);
    cof_save_number(&folder, &COF_BIC, deviance + log(problem->N) * parameters);

    cof_saturated all = {0};
    double baseline = 0;
    for (long g = 0; g < count; g++) {
        cof_saturated own;
        COF_TRY(cof_ml_saturate(&groups[g], count > 1 || !problem->complete, &own));
        if (own.absent) {
            COF_ML_NOTE(fit, "There is no chi-square test: %s%s.", own.absent,
                        count > 1 ? ", in some group" : "");
            return COF_OK;
        }
        all.loglik += own.loglik;
        all.parameters += own.parameters;
        all.srmr += own.srmr * groups[g].rows->N / problem->N;
        baseline += baseline_loglik(groups[g].rows);
    }
    put_test(problem, count, loglik, baseline, found->parameters, &all, &folder);
    return COF_OK;
}
