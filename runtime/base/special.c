#include "runtime/base/special.h"

#include <math.h>

double cof_log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

/* psi(x) = psi(x + 1) - 1 / x up to 10, then the asymptotic series. */
double cof_digamma(double x)
{
    double shift = 0;
    while (x < 10) {
        shift -= 1 / x;
        x += 1;
    }
    const double r = 1 / (x * x);
    const double series =
        r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r * (1.0 / 132)))));
    return shift + log(x) - 0.5 / x - series;
}

double cof_softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

double cof_sigmoid(double x)
{
    const double e = exp(-fabs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

/* The continued fraction 1 + t1 / (1 + t2 / ...) of DLMF 8.17.22, by Lentz's method. It converges
 * quickly below the mean; above it, the symmetry is used. */
double cof_beta_cdf(double a, double b, double x)
{
    if (x <= 0 || x >= 1) return x >= 1;
    const int mirrored = x > (a + 1) / (a + b + 2);
    const double p = mirrored ? b : a, q = mirrored ? a : b, z = mirrored ? 1 - x : x;
    double fraction = 1, upper = 1, lower = 0;
    for (long step = 1; step < 100000; step++) {
        const double m = floor((double)step / 2), k = p + (double)step;
        const double term = z * (step % 2 ? -(p + m) * (p + q + m) : m * (q - m)) / ((k - 1) * k);
        upper = 1 + term / upper;
        lower = 1 / (1 + term * lower);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-15) break;
    }
    const double log_beta = cof_log_gamma(p) + cof_log_gamma(q) - cof_log_gamma(p + q);
    const double tail = exp(p * log(z) + q * log1p(-z) - log_beta) / (p * fraction);
    return mirrored ? 1 - tail : tail;
}

const double cof_hermite_node[COF_HERMITE_POINTS] = {
    -7.619048541679758,  -6.510590157013654,  -5.5787388058932015, -4.734581334046055,
    -3.9439673506573163, -3.1890148165533896, -2.458663611172368,  -1.7452473208141268,
    -1.042945348802751,  -0.3469641570813559, 0.3469641570813559,  1.042945348802751,
    1.7452473208141268,  2.458663611172368,   3.1890148165533896,  3.9439673506573163,
    4.734581334046055,   5.5787388058932015,  6.510590157013654,   7.619048541679758};

const double cof_hermite_weight[COF_HERMITE_POINTS] = {
    1.2578006724379264e-13, 2.4820623623151797e-10, 6.127490259982928e-08,  4.4021210902308646e-06,
    0.00012882627996192942, 0.0018301031310804924,  0.013997837447100996,   0.06150637206397696,
    0.16173933398400003,    0.2607930634495548,     0.2607930634495548,     0.16173933398400003,
    0.06150637206397696,    0.013997837447100996,   0.0018301031310804924,  0.00012882627996192942,
    4.4021210902308646e-06, 6.127490259982928e-08,  2.4820623623151797e-10, 1.2578006724379264e-13};

/* By the lower tail's series, or by the upper tail's continued fraction. */
double cof_chi_square_tail(double freedom, double value)
{
    const double a = freedom / 2, x = value / 2;
    if (x <= 0) return 1;
    const double lead = exp(a * log(x) - x - cof_log_gamma(a + 1));
    if (x < a + 1) {
        double term = 1, sum = 1;
        for (int n = 1; n < 100000 && term > 1e-16 * sum; n++) sum += term *= x / (a + n);
        return 1 - sum * lead;
    }
    double rest = 0;
    for (int n = 100 + (int)(3 * sqrt(a)); n > 0; n--)
        rest = n * (a - n) / (x + 2 * n + 1 - a + rest);
    return a * lead / (x + 1 - a + rest);
}
