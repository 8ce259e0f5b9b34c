#include "runtime/base/random.h"

#include "runtime/base/vector.h"

#include <math.h>

uint64_t cof_random_bits(cof_random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

cof_random cof_random_seeded(uint64_t seed, uint64_t stream)
{
    cof_random random = {seed};
    random.state = cof_random_bits(&random) ^ stream;
    random.state = cof_random_bits(&random);
    return random;
}

double cof_random_uniform(cof_random *random)
{
    return ((double)(cof_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double cof_random_normal(cof_random *random)
{
    const double radius = sqrt(-2 * log(cof_random_uniform(random)));
    return radius * cos(2 * COF_PI * cof_random_uniform(random));
}

long cof_random_below(cof_random *random, long bound)
{
    return (long)(cof_random_bits(random) % (uint64_t)bound);
}

long cof_random_in_run(cof_random *random, long total, long runs, long i)
{
    const long first = i * total / runs;
    return first + cof_random_below(random, (i + 1) * total / runs - first);
}

void cof_random_order(cof_random *random, long count, long *order)
{
    for (long i = 0; i < count; i++) {
        const long j = cof_random_below(random, i + 1);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
}
