/* Writes a topic model, with the most used topic first. */
#include "runtime/base/vector.h"
#include "runtime/model/map/topics/infer.h"
#include "runtime/train/topics/classes.h"
#include "runtime/train/topics/state.h"

enum { POOLING_STEPS = 100 };

/* out [rows,K] takes the columns of in [rows,stride] in this order. */
static void reorder(long rows, long K, const long *order, const double *in, long stride,
                    double *out)
{
    for (long i = 0; i < rows * K; i++) out[i] = in[i / K * stride + order[i % K]];
}

static cof_status put_topics(const cof_topics_state *self, const long *order, long node_index,
                             cof_archive *fit)
{
    const cof_corpus *corpus = &self->corpus;
    const cof_node node = cof_node_of(corpus->model, corpus->data->coding, node_index);
    const cof_folder folder = cof_node_folder(&node, fit);
    const long K = self->K;
    COF_SCRATCH(scratch, self->context);
    double *topics = cof_doubles(&scratch, node.D * K), *totals = cof_doubles(&scratch, K);
    COF_TRY(cof_arena_status(&scratch));
    reorder(node.D, K, order, self->lambda + corpus->first_word[node_index] * self->width,
            self->width, topics);
    for (long i = 0; i < node.D * K; i++) totals[i % K] += topics[i];
    for (long i = 0; i < node.D * K; i++) topics[i] /= totals[i % K];
    cof_node_save(&node, fit, &COF_TOPIC_WORDS, topics);

    double sums[2] = {0, 0}; /* words, and rows that have the view */
    for (long n = 0; node.D > 0 && n < corpus->data->rows; n++) {
        const double *y = cof_corpus_row(corpus, node_index, n);
        if (isnan(y[0])) continue;
        sums[0] += cof_sum(node.D, y);
        sums[1]++;
    }
    cof_sum_ranks(self->context, 2, sums);
    cof_save_number(&folder, &COF_DOCUMENT_LENGTH, sums[0] / fmax(sums[1], 1));
    return COF_OK;
}

/* `pooled` is the one Dirichlet that suits all classes best, for rows whose class is not known. */
static cof_status put_prior(const cof_topics_state *self, const long *order,
                            const cof_folder *folder)
{
    const long K = self->K, C = self->C;
    COF_SCRATCH(scratch, self->context);
    double *log_shares = cof_doubles(&scratch, K), *pooled = cof_doubles(&scratch, K);
    double *alpha = cof_save_zeros(folder, &COF_ALPHA);
    if (!alpha || scratch.failed) return COF_FAULT;
    reorder(C, K, order, self->alpha, K, alpha);
    if (!self->group) return COF_OK;

    const double rows = cof_sum(C, self->evidence.rows);
    for (long i = 0; i < C * K; i++) {
        log_shares[i % K] += self->evidence.log_shares[i / K * K + order[i % K]];
        pooled[i % K] += alpha[i] / (double)C;
    }
    COF_TRY(cof_share_prior_improve(
        self->context, &(cof_share_evidence){1, K, 0, &rows, log_shares}, POOLING_STEPS, pooled));
    cof_save(folder, &COF_POOLED_ALPHA, pooled);
    cof_save(folder, &COF_CLASS_ROWS, self->evidence.rows);
    double *owner = cof_save_zeros(folder, &COF_OWNER);
    for (long k = 0; owner && k < K; k++) owner[k] = (double)cof_topic_owner(C, K, alpha, k) + 1;
    return cof_archive_status(folder->archive);
}

static cof_status put_classifier(const cof_topics_state *self, const cof_folder *folder)
{
    const long N = self->corpus.data->rows, K = self->K, C = self->C;
    COF_SCRATCH(scratch, self->context);
    double *shares = cof_doubles(&scratch, N * K), *weights = cof_doubles(&scratch, C * (K + 1));
    double *probability = cof_doubles(&scratch, C), *confusion = cof_doubles(&scratch, C * C);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_topics_infer_corpus(self->context, &self->corpus, NULL, folder->archive,
                                    &(cof_topic_answers){.mean = shares}));
    COF_TRY(cof_classes_learn(self->context, N, K, C, shares, self->group, weights));
    for (long n = 0; n < N; n++) {
        cof_classes_tell(K, C, weights, shares + n * K, probability);
        long told = 0;
        for (long c = 1; c < C; c++) told = probability[c] > probability[told] ? c : told;
        confusion[self->group[n] * C + told]++;
    }
    cof_sum_ranks(self->context, C * C, confusion);
    cof_save(folder, &COF_CLASSIFIER, weights);
    cof_save(folder, &COF_CONFUSION, confusion);
    return COF_OK;
}

cof_status cof_topics_publish(void *state, bool final, cof_progress *progress, cof_archive *fit)
{
    (void) final;
    (void)progress;
    const cof_topics_state *self = state;
    const cof_model *model = self->corpus.model;
    const long N = self->corpus.data->rows, K = self->K;
    COF_SCRATCH(scratch, self->context);
    double *mean = cof_doubles(&scratch, N * K), *variance = cof_doubles(&scratch, N * K);
    double *disuse = cof_doubles(&scratch, K);
    long *order = COF_NEW(&scratch, long, K);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < self->corpus.words * K; i++)
        disuse[i % K] -= self->lambda[i / K * self->width + i % K];
    cof_sort_order(K, disuse, order);
    reorder(N, K, order, self->gamma, K, mean);
    for (long n = 0; n < N; n++)
        cof_dirichlet_moments(K, mean + n * K, mean + n * K, variance + n * K);
    cof_latents_put(model, fit, N, mean, variance);
    for (long s = 0; s < model->node_count; s++) COF_TRY(put_topics(self, order, s, fit));
    cof_folder folder = cof_latent_folder(model->latents, fit);
    folder.size[COF_BY_CLASS] = self->C;
    folder.size[COF_BY_INPUT] = K + 1;
    COF_TRY(put_prior(self, order, &folder));
    return self->group ? put_classifier(self, &folder) : COF_OK;
}
