/* The comparison as JSON and CSV. */
#include "runtime/io/output.h"
#include "driver/compare/comparison.h"
#include "runtime/base/vector.h"
#include "runtime/report/findings.h"

#include <math.h>
#include <string.h>

static const char *const kind_names[] = {[KIND_MODEL] = "model",
                                         [KIND_BASELINE] = "baseline",
                                         [KIND_ORACLE] = "oracle",
                                         [KIND_STACK] = "stack"};

static double known(const candidate *row, double fact) { return row->facts.known ? fact : NAN; }

static double weight_of(const candidate *row) { return is_member(row) ? row->weight : NAN; }

static json_t *count_json(const candidate *row, long count)
{
    return row->facts.known ? json_integer(count) : json_null();
}

/* A message that was cut short may end within a character. */
static json_t *text_json(const char *text)
{
    for (size_t length = text ? strlen(text) : 0; length > 0; length--) {
        json_t *string = json_stringn(text, length);
        if (string) return string;
    }
    return json_null();
}

static json_t *ratio_json(ratio_test test)
{
    if (!test.against) return json_null();
    return json_pack("{s:o, s:f, s:I, s:f}", "against", text_json(test.against->name), "chi_square",
                     test.chi_square, "degrees_of_freedom", (json_int_t)test.freedom, "p_value",
                     test.p);
}

static json_t *row_json(const comparison *work, const candidate *row)
{
    const fit_facts *facts = &row->facts;
    json_t *targets = json_object(), *warnings = json_array();
    for (long t = 0; t < work->target_count; t++)
        json_object_set_new(targets, work->targets[t].name, cof_json_number(row->target_error[t]));
    for (long i = 0; i < row->warnings.count; i++)
        json_array_append_new(warnings, text_json(row->warnings.items[i]));
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"name", text_json(row->name)},
        {"kind", json_string(kind_names[row->kind])},
        {"error", cof_json_number(row->error)},
        {"error_se", cof_json_number(row->error_se)},
        {"error_by_target", targets},
        {"criterion", cof_json_number(row->criterion)},
        {"criterion_se", cof_json_number(row->criterion_se)},
        {"weight", cof_json_number(weight_of(row))},
        {"log_density", cof_json_number(row->log_density)},
        {"log_density_per_row", cof_json_number(density_per_row(row))},
        {"log_density_kind", text_json(isfinite(row->log_density) ? row->density_kind : NULL)},
        {"objective", facts->known ? json_pack("{s:s, s:o}", "kind", facts->objective_kind, "value",
                                               cof_json_number(facts->objective))
                                   : json_null()},
        {"aic", cof_json_number(known(row, facts->aic))},
        {"bic", cof_json_number(known(row, facts->bic))},
        {"parameters", cof_json_number(known(row, facts->parameters))},
        {"likelihood_ratio", ratio_json(row->ratio)},
        {"shared", count_json(row, facts->shared)},
        {"private", count_json(row, facts->private)},
        {"off", count_json(row, facts->off)},
        {"converged", facts->known ? json_boolean(facts->converged) : json_null()},
        {"from_latents", json_boolean(row->probed)},
        {"seconds", json_real(row->seconds)},
        {"within_one_se", json_boolean(row->near)},
        {"best", json_boolean(row->best)},
        {"failure", text_json(row->failure)},
        {"warnings", warnings}};
    json_t *object = json_object();
    for (long i = 0; i < COF_COUNT(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    return object;
}

static cof_status print_json(const comparison *work)
{
    json_t *rows = json_array(), *targets = json_array();
    for (long e = 0; e < work->candidate_count; e++)
        json_array_append_new(rows, row_json(work, &work->candidates[e]));
    for (long t = 0; t < work->target_count; t++)
        json_array_append_new(targets, text_json(work->targets[t].name));
    json_t *whole =
        json_pack("{s:s, s:s, s:b, s:o, s:s, s:o, s:I, s:I, s:I, s:o}", "metric", work->metric.name,
                  "criterion", work->criterion.name, "higher_is_better", metric_rises(work->metric),
                  "targets", targets, "held_out", work->by_cells ? "cells" : "views", "folds",
                  has_test_rows(work) ? json_null() : json_integer(work->split.fold_count),
                  "training_rows", (json_int_t)work->training_rows, "test_rows",
                  (json_int_t)(work->tables.rows - work->training_rows), "seed",
                  (json_int_t)work->seed, "rows", rows);
    return cof_json_write(work->call->context, NULL, whole);
}

static void put_text(FILE *out, const char *text)
{
    fputc(',', out);
    if (text && *text) cof_csv_text(out, text);
}

static void put_number(FILE *out, double value)
{
    fputc(',', out);
    cof_csv_number(out, value);
}

static cof_status write_csv(const void *content, FILE *out)
{
    const comparison *work = content;
    const long apart = work->target_count > 1 ? work->target_count : 0;
    fputs("id,kind,metric,error,error_se,log_density,log_density_per_row,log_density_kind,"
          "objective,objective_kind,aic,bic,shared,private,off,seconds,within_one_se,best,failure,"
          "criterion,criterion_se,weight,lr_against,lr_chi_square,lr_df,lr_p",
          out);
    for (long t = 0; t < apart; t++) fprintf(out, ",error.%s", work->targets[t].name);
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        const fit_facts *facts = &row->facts;
        fputc('\n', out);
        cof_csv_text(out, row->name);
        put_text(out, kind_names[row->kind]);
        put_text(out, work->metric.name);
        const double scores[] = {row->error, row->error_se, row->log_density, density_per_row(row)};
        for (long i = 0; i < COF_COUNT(scores); i++) put_number(out, scores[i]);
        put_text(out, isfinite(row->log_density) ? row->density_kind : NULL);
        put_number(out, known(row, facts->objective));
        put_text(out, facts->objective_kind);
        const double others[] = {facts->aic, facts->bic, (double)facts->shared,
                                 (double)facts->private, (double)facts->off};
        for (long i = 0; i < COF_COUNT(others); i++) put_number(out, known(row, others[i]));
        fprintf(out, ",%.3f,%d,%d", row->seconds, row->near, row->best);
        put_text(out, row->failure);
        put_number(out, row->criterion);
        put_number(out, row->criterion_se);
        put_number(out, weight_of(row));
        const ratio_test test = row->ratio;
        const double ratios[] = {test.chi_square, test.freedom, test.p};
        put_text(out, test.against ? test.against->name : NULL);
        for (long i = 0; i < COF_COUNT(ratios); i++)
            put_number(out, test.against ? ratios[i] : NAN);
        for (long t = 0; t < apart; t++) put_number(out, row->target_error[t]);
    }
    fputc('\n', out);
    return COF_OK;
}

/* A warning that several models give, as about the data, is printed once. */
static void repeat_warnings(const comparison *work, bool failures_too)
{
    const candidate *const end = work->candidates + work->candidate_count;
    word_list said = {.arena = work->call->arena};
    for (const candidate *row = work->candidates; row < end; row++) {
        if (row->failure && failures_too)
            cof_warn(work->call->context, "%s %s: %s", row->name, failure_word(row), row->failure);
        for (long i = 0; i < row->warnings.count; i++) {
            const char *text = row->warnings.items[i];
            if (words_have(&said, text)) continue;
            words_add(&said, text);
            long others = 0;
            for (const candidate *other = row + 1; other < end; other++)
                others += words_have(&other->warnings, text);
            if (others > 0)
                cof_warn(work->call->context, "%s and %ld more: %s", row->name, others, text);
            else
                cof_warn(work->call->context, "%s: %s", row->name, text);
        }
    }
}

/* The table is printed first, so that it survives a file that cannot be written. */
cof_status write_outputs(const comparison *work)
{
    const cof_arguments *arguments = &work->call->arguments;
    const char *csv = cof_argument(arguments, "output"),
               *report = cof_argument(arguments, "report");
    const bool json = cof_argument(arguments, "json") != NULL;
    const bool table = !json && (!csv || strcmp(csv, "-") != 0);
    repeat_warnings(work, !table);
    if (json) COF_TRY(print_json(work));
    if (table) COF_TRY(print_table(work));
    fflush(stdout);
    if (csv) COF_TRY(cof_write_file(work->call->context, csv, write_csv, work));
    if (!report) return COF_OK;
    COF_TRY(write_report(work, report));
    cof_note(work->call->context, "wrote %s", report);
    return COF_OK;
}
