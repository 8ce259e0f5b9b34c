/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef COF_BASE_RANDOM_H
#define COF_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} cof_random;

/* Different `stream`s of one seed are independent: use one a restart, or one a row. */
cof_random cof_random_seeded(uint64_t seed, uint64_t stream);
uint64_t cof_random_bits(cof_random *random);
double cof_random_uniform(cof_random *random); /* in (0, 1) */
double cof_random_normal(cof_random *random);
long cof_random_below(cof_random *random, long bound);

/* One of 0 .. total - 1, from run i of `runs` that are as long as each other: a stratified sample.
 */
long cof_random_in_run(cof_random *random, long total, long runs, long i);

/* Fills order [count] with a random permutation of 0 .. count - 1. */
void cof_random_order(cof_random *random, long count, long *order);

#endif
