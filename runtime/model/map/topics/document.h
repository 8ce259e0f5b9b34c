/* One document's posterior, Dirichlet(gamma) over its shares of the topics. Each word's topic is
 * summed out, so that its part of the bound is
 *
 *     sum_d y_d log sum_k exp(E log share_k + E log topic_kd) - KL(gamma || alpha). */
#ifndef COF_MODEL_MAP_TOPICS_DOCUMENT_H
#define COF_MODEL_MAP_TOPICS_DOCUMENT_H

#include "runtime/model/map/topics/corpus.h"
#include "runtime/model/map/topics/words.h"

/* One thread's scratch. */
typedef struct {
    const cof_corpus *corpus;
    const cof_topics_program *program;
    long K, n;
    cof_words words;
    double *shares;     /* [width] which `words` points to */
    double *log_shares; /* [K] E log share */
    double *seen;       /* [K] scratch */
    double correction;  /* of the bound, for gaps */
} cof_document;

/* One for each thread. They read topics [words,width] whenever they work. */
cof_status cof_documents_new(cof_arena *arena, const cof_corpus *corpus, const double *topics,
                             cof_document **documents);

/* Turns to row n, and shares its words out under gamma [K]. */
void cof_document_visit(cof_document *document, long n, const double *gamma);

/* Improves the gamma of the last visit, and visits again. Returns how many words moved. */
double cof_document_update(cof_document *document, const double *alpha, double *gamma);

/* Updates until gamma settles, from its present value. */
void cof_document_settle(cof_document *document, long n, const double *alpha, double *gamma);

/* The bound at the last visit, without the prior's term; and that term, E log p(shares | alpha). */
double cof_document_bound(const cof_document *document, const double *gamma);
double cof_dirichlet_expected(long K, const double *alpha, const double *log_shares, double rows);

/* The marginal moments [K] of Dirichlet(gamma). `mean` may be gamma itself, and `variance` NULL. */
void cof_dirichlet_moments(long K, const double *gamma, double *mean, double *variance);

#endif
