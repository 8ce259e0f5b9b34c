#include "runtime/model/map/topics/document.h"

#include "runtime/base/reducer.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"

enum { MOST_UPDATES = 200 };
static const double SETTLED = 3e-4; /* the share of a document's words that an update moves */

cof_status cof_documents_new(cof_arena *arena, const cof_corpus *corpus, const double *topics,
                             cof_document **documents)
{
    const long K = corpus->model->dimension_count, threads = cof_thread_count();
    *documents = COF_NEW(arena, cof_document, threads);
    COF_TRY(cof_arena_status(arena));
    for (cof_document *own = *documents; own < *documents + threads; own++) {
        double *shares = cof_doubles(arena, cof_topics_width(K));
        *own = (cof_document){.corpus = corpus,
                              .program = corpus->model->program,
                              .K = K,
                              .words = {.topics = topics,
                                        .shares = shares,
                                        .rate = cof_doubles(arena, corpus->words),
                                        .pull = cof_doubles(arena, cof_topics_width(K))},
                              .shares = shares,
                              .log_shares = cof_doubles(arena, K),
                              .seen = cof_doubles(arena, K)};
    }
    return cof_arena_status(arena);
}

/* Where cells are missing, the others are a multinomial over fewer words. Each missing cell takes
 * the count that the present shares expect of it. */
static void fill_gaps(cof_document *self, long node_index)
{
    const cof_corpus *corpus = self->corpus;
    const long K = self->K, width = cof_topics_width(K), first = corpus->first_word[node_index];
    const long D = corpus->first_word[node_index + 1] - first;
    const double *y = cof_corpus_row(corpus, node_index, self->n);
    double length = 0;
    cof_fill(K, 0, self->seen);
    for (long d = 0; y && d < D; d++) {
        if (isnan(y[d])) continue;
        length += y[d];
        cof_axpy(K, 1, self->words.topics + (first + d) * width, self->seen);
    }
    if (length == 0) return;
    const double seen = fmax(cof_dot(K, self->seen, self->shares), 1e-100);
    for (long k = 0; k < K; k++) self->words.pull[k] += (1 - self->seen[k]) * length / seen;
    self->correction -= length * log(seen / fmax(cof_sum(K, self->shares), 1e-100));
}

void cof_document_visit(cof_document *self, long n, const double *gamma)
{
    const cof_corpus *corpus = self->corpus;
    const double whole = cof_digamma(cof_sum(self->K, gamma));
    for (long k = 0; k < self->K; k++) {
        self->log_shares[k] = cof_digamma(gamma[k]) - whole;
        self->shares[k] = exp(fmax(self->log_shares[k], -200));
    }
    self->n = n;
    self->words.cells = corpus->first_cell[n + 1] - corpus->first_cell[n];
    self->words.word = corpus->word + corpus->first_cell[n];
    self->words.count = corpus->count + corpus->first_cell[n];
    self->program->share_out(&self->words);
    self->correction = 0;
    for (long s = 0; corpus->has_gaps[n] && s < corpus->model->node_count; s++) fill_gaps(self, s);
}

double cof_document_update(cof_document *self, const double *alpha, double *gamma)
{
    double moved = 0;
    for (long k = 0; k < self->K; k++) {
        const double next = alpha[k] + self->shares[k] * fmax(self->words.pull[k], 0);
        moved += fabs(next - gamma[k]);
        gamma[k] = next;
    }
    cof_document_visit(self, self->n, gamma);
    return moved;
}

void cof_document_settle(cof_document *self, long n, const double *alpha, double *gamma)
{
    cof_document_visit(self, n, gamma);
    for (long i = 0; i < MOST_UPDATES; i++)
        if (cof_document_update(self, alpha, gamma) <= SETTLED * self->corpus->length[n]) break;
}

double cof_dirichlet_expected(long K, const double *alpha, const double *log_shares, double rows)
{
    double value = rows * cof_log_gamma(cof_sum(K, alpha));
    for (long k = 0; k < K; k++)
        value += (alpha[k] - 1) * log_shares[k] - rows * cof_log_gamma(alpha[k]);
    return value;
}

double cof_document_bound(const cof_document *self, const double *gamma)
{
    double value = self->corpus->constant[self->n] + self->correction;
    for (long i = 0; i < self->words.cells; i++)
        value += self->words.count[i] * log(self->words.rate[i]);
    return value - cof_dirichlet_expected(self->K, gamma, self->log_shares, 1);
}

void cof_dirichlet_moments(long K, const double *gamma, double *mean, double *variance)
{
    const double sum = cof_sum(K, gamma);
    for (long k = 0; k < K; k++) {
        mean[k] = gamma[k] / sum;
        if (variance) variance[k] = mean[k] * (1 - mean[k]) / (sum + 1);
    }
}
