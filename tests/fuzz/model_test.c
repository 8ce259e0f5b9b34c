/* Models, through every phase of the compiler and through the formatter. It runs in the source
 * folder, where the library is. */
#include "compiler/compile.h"
#include "runtime/base/vector.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

const char fuzz_name[] = "model";

enum { MOST_MODELS = 4 };

/* A fit carries the resolved source, and every later verb compiles that. */
static void require_resolved_source_stands(compiler *session, const graph_model *model)
{
    model_list again;
    REQUIRE(compiler_open_text(session, "fit", model->resolved, strlen(model->resolved), &again));
    const graph_model *same = compiler_check(session, again.items, (name_list){0});
    REQUIRE(same && strcmp(same->resolved, model->resolved) == 0);
}

static void require_format_settles(compiler *session, const uint8_t *bytes, size_t size)
{
    bool changed = false;
    const char *text = compiler_format(session, fuzz_file(bytes, size), &changed);
    if (!text) return;
    REQUIRE(compiler_format(session, fuzz_file(text, strlen(text)), &changed) && !changed);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static FILE *messages;
    if (!messages) messages = fopen("/dev/null", "w");
    compiler *session = compiler_new("models", messages);
    model_list models = {0};
    if (!compiler_open_text(session, "input", (const char *)bytes, size, &models)) {
        REQUIRE(compiler_take_error(session));
        models.count = 0;
    }
    for (long i = 0; i < cof_min(models.count, MOST_MODELS); i++) {
        const graph_model *model = compiler_check(session, &models.items[i], (name_list){0});
        if (!model) continue;
        REQUIRE(compiler_explain(session, model) && compiler_emit(session, model));
        require_resolved_source_stands(session, model);
    }
    require_format_settles(session, bytes, size);
    compiler_free(session);
    return 0;
}
