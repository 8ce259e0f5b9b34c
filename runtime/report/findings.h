/* All that there is to say about a fit, gathered once and then shown as text, JSON, CSV or HTML.
 *
 * A section is a function that adds panels and JSON, and does nothing for a fit that it does not
 * concern. To add one, list it in sections.c. */
#ifndef COF_REPORT_FINDINGS_H
#define COF_REPORT_FINDINGS_H

#include "runtime/analyse/structure.h"
#include "runtime/train/facts.h"

#include <jansson.h>

enum { COF_IN_SUMMARY = 1, COF_IN_REPORT = 2 };

typedef enum {
    COF_PLAIN,
    COF_SIGNIFICANT, /* numbers of any size, each to three significant digits */
    COF_MIXED,       /* each row is a statistic of its own */
    COF_HEAT         /* the report shades each cell by its number */
} cof_panel_style;

/* A titled table. Gaps are shown blank, and text columns have levels, as in any table. */
typedef struct cof_panel {
    const char *title;
    const char *note; /* a sentence on how to read it, or NULL */
    cof_table table;  /* id_name heads the row names; no rows for a note alone */
    int shown;        /* COF_IN_SUMMARY | COF_IN_REPORT, or 0; long tables are cut short there */
    const char *file; /* `export` writes it as FILE.csv, unless this is NULL */
    cof_panel_style style;
    const bool *is_count; /* [rows] under COF_MIXED */
    struct cof_panel *next;
} cof_panel;

typedef struct {
    cof_arena *arena; /* for all that panels point to */
    const cof_fit *fit;
    double threshold;
    cof_facts facts;
    cof_structure structure;
    double *predictable;          /* [V] from the other views; NaN where it does not apply */
    const char **dimension_names; /* [Q] */
    json_t *json;                 /* the summary; "views" and "dimensions" are already there */
    cof_panel *panels;
} cof_findings;

typedef cof_status cof_section(cof_findings *findings);

/* Appends a copy of `panel`. */
cof_status cof_add_panel(cof_findings *findings, cof_panel panel);

/* A panel's table, of zeros. Ids that are NULL get room, as do `headings` and all levels. */
cof_status cof_panel_table(const cof_findings *findings, const char *id_name, cof_names ids,
                           long columns, const char *const *headings, cof_table *table);
/* A field of a node, by column and in the data's units; `items` heads an axis of items. */
cof_status cof_field_table(const cof_findings *findings, const cof_node *node,
                           const cof_field *field, cof_names items, cof_table *table);
/* The view's name, with the node's number if the view has several; NULL if memory runs out. */
const char *cof_node_title(cof_arena *arena, const cof_node *node);

/* The view's own object in the JSON. */
json_t *cof_view_json(const cof_findings *findings, long view);
/* Adds a sentence to the warnings. */
void cof_add_warning(cof_findings *findings, const char *text);

/* A JSON number, or null if the value is not finite. */
json_t *cof_json_number(double value);
json_t *cof_json_numbers(long count, const double *values);
void cof_json_set(json_t *object, const char *key, double value);

/* The object under `key`, which is added if it is new. */
json_t *cof_json_within(json_t *object, const char *key);

/* Writes it, indented, as cof_write_file does, and releases it. NULL is a lack of memory. */
cof_status cof_json_write(cof_context *context, const char *path, json_t *json);

/* Findings that are released when their scope is left. */
#define COF_FINDINGS(name) __attribute__((cleanup(cof_findings_free))) cof_findings name = {0}

cof_status cof_findings_gather(cof_arena *arena, const cof_fit *fit, double threshold,
                               cof_findings *findings);
void cof_findings_free(cof_findings *findings);

#endif
