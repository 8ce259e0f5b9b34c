/* Coordinate ascent for topic models (Blei, Ng and Jordan 2003). A sweep updates each document a
 * few times, then the topics, then the prior of the shares; none of these lowers the objective. */
#include "runtime/train/topics/state.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"

enum {
    UPDATES = 3,     /* of a document, in a sweep */
    PRIOR_STEPS = 5, /* in each sweep after the opening */
    BLOCK = 64,
    LIMIT = 1000
};

/* The priors are conventional and were not tuned. The tolerance and the opening below were chosen
 * by the perplexity of held-out training rows of LabelMe. */
static const double WORD_PRIOR = 0.1;     /* each topic is Dirichlet with this for every word */
static const double FOREIGN_ALPHA = 0.02; /* of another class's topic, at the start */
static const double STRENGTH = 0.25;      /* of the factorising prior, for each document */
static const double TOLERANCE = 5e-5;     /* a window's gain for each word */

/* How training opens: the prior of the shares, the sweeps for which it is held, and the spread of
 * the topics' random logarithms. */
typedef struct {
    double alpha;
    long sweeps;
    double spread;
} opening;

/* With no classes to tell the topics apart, smoother shares keep rows from settling too soon. */
static opening opening_of(const cof_topics_state *self)
{
    return self->C > 1 ? (opening){1, 20, 0.3} : (opening){3, 30, 0.5};
}

static cof_status refuse_gaps(const cof_topics_state *self)
{
    const cof_corpus *corpus = &self->corpus;
    for (long n = 0; n < corpus->data->rows; n++) {
        for (long s = 0; corpus->has_gaps[n] && s < corpus->model->node_count; s++) {
            const cof_node node = cof_node_of(corpus->model, corpus->data->coding, s);
            const double *y = cof_corpus_row(corpus, s, n);
            long gaps = 0, last = 0;
            for (long d = 0; d < node.D; d++) {
                gaps += isnan(y[d]) != 0;
                last = isnan(y[d]) ? d : last;
            }
            if (gaps > 0 && gaps < node.D)
                return COF_FAIL(self->context,
                                "row '%s' of view '%s' has no count in column '%s'; topics are "
                                "trained on whole rows, so write 0 for a word that does not occur",
                                corpus->data->ids[n], node.view, node.layout->names[last]);
        }
    }
    return COF_OK;
}

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    if (settings->batch > 0)
        return COF_FAIL_USAGE(
            arena->context, "topics take no --batch: a sweep costs only the cells that are not 0");
    if (settings->optimiser != COF_OPTIMISER_AUTO)
        return COF_FAIL_USAGE(arena->context, "topics have their own updates; omit --optimiser");
    cof_topics_state *self = *state = COF_NEW(arena, cof_topics_state, 1);
    COF_TRY(cof_arena_status(arena));
    const long K = model->dimension_count, by = model->nodes[0].factorise;
    const long C = by == COF_NONE ? 1 : data->of[by].group_count, width = cof_topics_width(K);
    *self = (cof_topics_state){.context = arena->context,
                               .K = K,
                               .width = width,
                               .C = C,
                               .group = by == COF_NONE ? NULL : data->of[by].group};
    COF_TRY(cof_corpus_of(arena, model, data, &self->corpus));
    COF_TRY(refuse_gaps(self));
    self->length = cof_sum(data->rows, self->corpus.length);
    cof_sum_ranks(self->context, 1, &self->length);
    if (self->length == 0)
        return COF_FAIL(self->context, "every count in view '%s' is 0", model->slots[0].name);

    const long cells = self->corpus.words * width, size = cells + C * K + C + 1;
    COF_TRY(cof_memory_check(self->context, 8 * (double)size * (3 + cof_thread_count()),
                             "%ld topics of %ld words", K, self->corpus.words));
    self->gamma = cof_doubles(arena, data->rows * K);
    self->lambda = cof_doubles(arena, cells);
    self->alpha = cof_doubles(arena, C * K);
    self->topics = cof_doubles(arena, cells);
    self->sums = cof_doubles(arena, size);
    COF_TRY(cof_documents_new(arena, &self->corpus, self->topics, &self->documents));
    self->evidence = (cof_share_evidence){C, K, STRENGTH * (double)data->total_rows,
                                          self->sums + cells + C * K, self->sums + cells};
    return cof_reducer_init(&self->reducer, arena, size);
}

/* Fills `topics` from lambda, and returns -KL of the topics from their prior. */
static double expect_topics(cof_topics_state *self)
{
    const cof_corpus *corpus = &self->corpus;
    double value = 0;
    for (long s = 0; s < corpus->model->node_count; s++) {
        const long first = corpus->first_word[s], end = corpus->first_word[s + 1];
        const double D = (double)(end - first);
        for (long k = 0; D > 0 && k < self->K; k++) {
            double sum = 0;
            for (long d = first; d < end; d++) sum += self->lambda[d * self->width + k];
            value +=
                cof_log_gamma(D * WORD_PRIOR) - D * cof_log_gamma(WORD_PRIOR) - cof_log_gamma(sum);
            const double whole = cof_digamma(sum);
            for (long at = first * self->width + k; at < end * self->width; at += self->width) {
                const double expected = cof_digamma(self->lambda[at]) - whole;
                self->topics[at] = exp(expected);
                value +=
                    (WORD_PRIOR - self->lambda[at]) * expected + cof_log_gamma(self->lambda[at]);
            }
        }
    }
    return value;
}

static void visit_documents(void *closure, int thread, long first, long count, double *sums)
{
    const cof_topics_state *self = closure;
    cof_document *document = &self->documents[thread];
    const long K = self->K;
    double *log_shares = sums + self->corpus.words * self->width, *rows = log_shares + self->C * K;
    for (long n = first; n < first + count; n++) {
        const long c = self->group ? self->group[n] : 0;
        double *gamma = self->gamma + n * K;
        cof_document_visit(document, n, gamma);
        for (long i = 0; i < UPDATES; i++)
            cof_document_update(document, self->alpha + c * K, gamma);
        document->program->count_in(&document->words, sums);
        cof_axpy(K, 1, document->log_shares, log_shares + c * K);
        rows[c]++;
        rows[self->C] += cof_document_bound(document, gamma);
    }
}

/* Updates the documents and then their prior, under the present topics. */
static cof_status sweep(cof_topics_state *self, cof_progress *progress)
{
    COF_SCRATCH(scratch, self->context);
    double *unused = cof_doubles(&scratch, self->C * self->K);
    COF_TRY(cof_arena_status(&scratch));
    const double of_topics = expect_topics(self);
    cof_reduce(&self->reducer, self->corpus.data->rows, BLOCK, visit_documents, self, self->sums);
    if (self->sweeps >= opening_of(self).sweeps)
        COF_TRY(cof_share_prior_improve(self->context, &self->evidence, PRIOR_STEPS, self->alpha));
    progress->objective = of_topics + self->evidence.rows[self->C] +
                          cof_share_prior_value(&self->evidence, self->alpha, unused);
    progress->evaluations = ++self->sweeps;
    return COF_OK;
}

/* Up to half the topics begin as private, the same number to each class. A later start has another
 * number. */
static void seed_prior(cof_topics_state *self, long start)
{
    const long K = self->K, C = self->C, usual = cof_max(K / (2 * C), K > C);
    const long each = C == 1 ? 0 : (usual + start) % (K / C + 1);
    const double own = opening_of(self).alpha;
    for (long i = 0; i < C * K; i++)
        self->alpha[i] = i % K < each * C && i % K % C != i / K ? FOREIGN_ALPHA : own;
}

static cof_status start(void *state, long number, cof_random *random, cof_progress *progress)
{
    cof_topics_state *self = state;
    const cof_corpus *corpus = &self->corpus;
    const long K = self->K;
    double *frequency = self->topics; /* as scratch */
    cof_fill(corpus->words, 0, frequency);
    for (long i = 0; i < corpus->first_cell[corpus->data->rows]; i++)
        frequency[corpus->word[i]] += corpus->count[i];
    cof_sum_ranks(self->context, corpus->words, frequency);
    for (long d = 0; d < corpus->words; d++)
        for (long k = 0; k < K; k++)
            self->lambda[d * self->width + k] =
                1 +
                frequency[d] / (double)K * exp(opening_of(self).spread * cof_random_normal(random));
    cof_fill(corpus->words, 0, frequency);

    seed_prior(self, number);
    for (long n = 0; n < corpus->data->rows; n++) {
        const double *alpha = self->alpha + (self->group ? self->group[n] : 0) * K;
        for (long k = 0; k < K; k++)
            self->gamma[n * K + k] =
                alpha[k] + (alpha[k] > FOREIGN_ALPHA ? corpus->length[n] / (double)K : 0);
    }
    self->sweeps = 0;
    progress->limit = LIMIT;
    return sweep(self, progress);
}

static cof_status step(void *state, cof_progress *progress)
{
    cof_topics_state *self = state;
    for (long i = 0; i < self->corpus.words * self->width; i++)
        self->lambda[i] = WORD_PRIOR + self->topics[i] * self->sums[i];
    self->recent[self->sweeps % COF_TOPICS_WINDOW] = progress->objective;
    COF_TRY(sweep(self, progress));
    const double gain = progress->objective - self->recent[self->sweeps % COF_TOPICS_WINDOW];
    progress->converged = self->sweeps > opening_of(self).sweeps + COF_TOPICS_WINDOW &&
                          gain < TOLERANCE * self->length;
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    cof_topics_state *self = state;
    const long cells = self->corpus.words * self->width;
    cof_keep_count(checkpoint, "sweeps", COF_NO_LIMIT, &self->sweeps);
    cof_keep(checkpoint, "recent", COF_TOPICS_WINDOW, self->recent);
    cof_keep_rows(checkpoint, "gamma", self->corpus.data->rows, self->K, self->gamma);
    cof_keep(checkpoint, "lambda", cells, self->lambda);
    cof_keep(checkpoint, "alpha", self->C * self->K, self->alpha);
    cof_keep(checkpoint, "topics", cells, self->topics);
    cof_keep(checkpoint, "sums", self->reducer.size, self->sums);
}

const cof_solver cof_topics_solver = {create, start, step, keep, cof_topics_publish, NULL};
