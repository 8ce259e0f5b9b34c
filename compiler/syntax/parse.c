#include "compiler/syntax/parse.h"

#include "compiler/syntax/reader.h"

parse_result parse(diagnostics *diags, const source *text, long first, parse_goal goal)
{
    reader in = {
        .memory = diags->memory, .diags = diags, .goal = goal, .token = {text, first, first}};
    const long errors = diags->errors;
    if (text->length > MAX_SOURCE_BYTES) {
        diag_error(diags, (span){0}, "%s is too long for a model: the limit is %d bytes",
                   text->name, MAX_SOURCE_BYTES);
        in.spoilt = true;
    }
    if (in.spoilt || !run_parser(&in) || in.spoilt) in.result.tree = NULL;
    in.result.has_errors = diags->errors > errors;
    return in.result;
}
