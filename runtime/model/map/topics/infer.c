#include "runtime/model/map/topics/infer.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/topics/document.h"

#include <omp.h>

typedef struct {
    long K, C;
    const double *alpha;      /* [C,K] */
    const double *pooled;     /* [K] for a row of no known class */
    const double *class_rows; /* [C]; NULL without `factorise` */
    const double *classifier; /* [C, K + 1], if classes are asked for */
} fitted_prior;

static cof_status check_positive(cof_context *context, const cof_field *field, long n,
                                 const double *x)
{
    for (long i = 0; i < n; i++)
        if (!(x[i] > 1e-100 && x[i] < 1e100))
            return COF_FAIL(context, "the fit's '%s' holds a number out of range", field->path);
    return COF_OK;
}

static cof_status read_prior(const cof_corpus *corpus, cof_archive *fit, bool classify,
                             fitted_prior *prior)
{
    const cof_model *model = corpus->model;
    cof_folder folder = cof_latent_folder(model->latents, fit);
    const long K = model->dimension_count, by = model->nodes[0].factorise;
    const long C = by == COF_NONE ? 1 : corpus->data->coding->of[by].levels[0].count;
    *prior = (fitted_prior){.K = K, .C = C};
    folder.size[COF_BY_CLASS] = C;
    folder.size[COF_BY_INPUT] = K + 1;
    COF_TRY(cof_load(&folder, &COF_ALPHA, &prior->alpha));
    prior->pooled = prior->alpha;
    COF_TRY(check_positive(fit->context, &COF_ALPHA, C * K, prior->alpha));
    if (by == COF_NONE) return COF_OK;
    COF_TRY(cof_load(&folder, &COF_POOLED_ALPHA, &prior->pooled));
    COF_TRY(cof_load(&folder, &COF_CLASS_ROWS, &prior->class_rows));
    if (classify) COF_TRY(cof_load(&folder, &COF_CLASSIFIER, &prior->classifier));
    return check_positive(fit->context, &COF_POOLED_ALPHA, K, prior->pooled);
}

/* New documents see the topics' posterior means. */
static cof_status read_topics(cof_arena *arena, const cof_corpus *corpus, cof_archive *fit,
                              double **topics)
{
    const long K = corpus->model->dimension_count, width = cof_topics_width(K);
    *topics = cof_doubles(arena, corpus->words * width);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < corpus->model->node_count; s++) {
        const cof_node node = cof_node_of(corpus->model, corpus->data->coding, s);
        const double *own = NULL;
        COF_TRY(cof_node_load(&node, arena, fit, &COF_TOPIC_WORDS, &own));
        COF_TRY(check_positive(arena->context, &COF_TOPIC_WORDS, node.D * K, own));
        for (long d = 0; d < node.D; d++)
            cof_copy(K, own + d * K, *topics + (corpus->first_word[s] + d) * width);
    }
    return COF_OK;
}

void cof_classes_tell(long K, long C, const double *weights, const double *shares,
                      double *probability)
{
    for (long c = 0; c < C; c++, weights += K + 1) {
        probability[c] = weights[K];
        for (long k = 0; k < K; k++) probability[c] += weights[k] * sqrt(shares[k]);
    }
    cof_softmax(C, probability);
}

static double bound_under(cof_document *document, long n, const double *alpha, double *gamma)
{
    cof_document_settle(document, n, alpha, gamma);
    return cof_document_bound(document, gamma) +
           cof_dirichlet_expected(document->K, alpha, document->log_shares, 1);
}

/* The class is summed out. `work` is [K + C] scratch. */
static double bound_over_classes(cof_document *document, long n, const fitted_prior *prior,
                                 const double *gamma, double *work)
{
    double *bounds = work + prior->K;
    for (long c = 0; c < prior->C; c++) {
        cof_copy(prior->K, gamma, work);
        bounds[c] = log(prior->class_rows[c] / cof_sum(prior->C, prior->class_rows)) +
                    bound_under(document, n, prior->alpha + c * prior->K, work);
    }
    return cof_softmax(prior->C, bounds);
}

/* `level` is C or more where the class is not known. `gamma` is [2 K + C] scratch. */
static void answer(cof_document *document, long n, long level, const fitted_prior *prior,
                   double *gamma, const cof_topic_answers *out)
{
    const long K = prior->K;
    const bool unknown = prior->class_rows && level >= prior->C;
    const double *alpha = level < prior->C ? prior->alpha + level * K : prior->pooled;
    for (long k = 0; k < K; k++) gamma[k] = alpha[k] + document->corpus->length[n] / (double)K;
    const double bound = bound_under(document, n, alpha, gamma);
    if (out->log_density)
        out->log_density[n] =
            unknown ? bound_over_classes(document, n, prior, gamma, gamma + K) : bound;
    cof_dirichlet_moments(K, gamma, gamma, out->variance ? out->variance + n * K : NULL);
    if (out->mean) cof_copy(K, gamma, out->mean + n * K);
    if (prior->classifier)
        cof_classes_tell(K, prior->C, prior->classifier, gamma,
                         out->class_probability + n * prior->C);
}

cof_status cof_topics_infer_corpus(cof_context *context, const cof_corpus *corpus,
                                   const long *group, cof_archive *fit,
                                   const cof_topic_answers *out)
{
    COF_SCRATCH(scratch, context);
    fitted_prior prior;
    double *topics = NULL;
    cof_document *documents = NULL;
    COF_TRY(read_prior(corpus, fit, out->class_probability != NULL, &prior));
    COF_TRY(read_topics(&scratch, corpus, fit, &topics));
    const long each = cof_topics_width(2 * prior.K + prior.C);
    double *work = cof_doubles(&scratch, cof_thread_count() * each);
    COF_TRY(cof_documents_new(&scratch, corpus, topics, &documents));
#pragma omp parallel for schedule(dynamic, 16)
    for (long n = 0; n < corpus->data->rows; n++) {
        const int thread = omp_get_thread_num();
        answer(&documents[thread], n, group ? group[n] : prior.C, &prior, work + thread * each,
               out);
    }
    return COF_OK;
}

cof_status cof_topics_infer(cof_context *context, const cof_model *model, cof_archive *fit,
                            const cof_data *rows, const cof_topic_answers *out)
{
    COF_SCRATCH(scratch, context);
    cof_corpus corpus;
    const long by = model->nodes[0].factorise;
    COF_TRY(cof_corpus_of(&scratch, model, rows, &corpus));
    return cof_topics_infer_corpus(context, &corpus, by == COF_NONE ? NULL : rows->of[by].group,
                                   fit, out);
}
