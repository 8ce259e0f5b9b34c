/* The loops over a document's words, which generated code specialises to the number of topics. */
#ifndef COF_MODEL_MAP_TOPICS_WORDS_H
#define COF_MODEL_MAP_TOPICS_WORDS_H

#include "runtime/base/simd.h"

#include <stdint.h>

/* Arrays over the K topics are padded with zeros to this width. */
static inline long cof_topics_width(long K)
{
    return (K + COF_MAX_LANES - 1) / COF_MAX_LANES * COF_MAX_LANES;
}

/* The cells of one document that are not zero. */
typedef struct {
    long cells;
    const int32_t *word;  /* [cells] rows of `topics` */
    const double *count;  /* [cells] */
    const double *topics; /* [words,width] exp E log p(word | topic) */
    const double *shares; /* [width] exp E log of the document's shares */
    double *rate;         /* [cells] shares . topics[word] */
    double *pull;         /* [width] sum over cells of topics[word] count / rate */
} cof_words;

/* Fills `rate` and `pull`. Topic k then has shares[k] pull[k] of the document's words. */
COF_INLINE void cof_words_share_out(const cof_words *words, long K)
{
    const long vectors = (K + COF_LANES - 1) / COF_LANES, width = cof_topics_width(K);
    const cof_vec *restrict shares = cof_vec_at(words->shares);
    cof_vec pull[vectors]; /* in registers */
    COF_EACH(j, vectors) pull[j] = cof_splat(0);
    for (long i = 0; i < words->cells; i++) {
        const cof_vec *topic = cof_vec_at(words->topics + words->word[i] * width);
        cof_vec product = cof_splat(1e-100);
        COF_EACH(j, vectors) product += shares[j] * topic[j];
        words->rate[i] = cof_vec_sum(product);
    }
    for (long i = 0; i < words->cells; i++) {
        const cof_vec *topic = cof_vec_at(words->topics + words->word[i] * width);
        const double weight = words->count[i] / words->rate[i];
        COF_EACH(j, vectors) pull[j] += weight * topic[j];
    }
    COF_EACH(j, vectors) cof_vec_at(words->pull)[j] = pull[j];
}

/* counts [words,width] += shares count / rate, which `topics` turns into expected counts. */
COF_INLINE void cof_words_count_in(const cof_words *words, long K, double *counts)
{
    const long vectors = (K + COF_LANES - 1) / COF_LANES, width = cof_topics_width(K);
    const cof_vec *restrict shares = cof_vec_at(words->shares);
    for (long i = 0; i < words->cells; i++) {
        cof_vec *restrict row = cof_vec_at(counts + words->word[i] * width);
        const double weight = words->count[i] / words->rate[i];
        COF_EACH(j, vectors) row[j] += weight * shares[j];
    }
}

typedef struct {
    void (*share_out)(const cof_words *words);
    void (*count_in)(const cof_words *words, double *counts);
} cof_topics_program;

#endif
