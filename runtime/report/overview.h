/* What every fit has: dimensions with roles, views, and the facts of its run. */
#ifndef COF_REPORT_OVERVIEW_H
#define COF_REPORT_OVERVIEW_H

#include "runtime/report/findings.h"

/* The parts of a view's variance, in the order of cof_structure's split. */
enum { COF_SPLIT_PARTS = 4 };
extern const char *const cof_split_names[COF_SPLIT_PARTS];
extern const char *const cof_role_names[];

/* With one view, and no classes of topics, nothing is shared or private. These are the words that
 * people see; files and styles keep the names above. */
const char *cof_role_text(const cof_findings *findings, cof_role role);
const char *cof_split_text(const cof_findings *findings, long part);

cof_section cof_describe_run, cof_describe_dimensions, cof_describe_views;

/* What the fit settled for itself: each view's scale, how alike its columns' noises are, and k. */
cof_section cof_describe_choices;

/* The members and weights of a stack that the fit hosts. */
cof_section cof_describe_stack;

/* For a fit that `align` made: how many of its pairs were inferred. */
cof_section cof_describe_pairs;

/* Raw kernel weights, which are also added to the JSON of the dimensions. */
cof_section cof_describe_kernels;

/* The cut points of ratings, and the dispersions of counts. */
cof_section cof_describe_families;

/* What only some fits have: fit indices; estimates with standard errors;
 * factor correlations and stability; topics. */
cof_section cof_describe_statistics, cof_describe_estimates, cof_describe_factors,
    cof_describe_groups, cof_describe_topics;

/* Standardised loadings as columns by factors; and the estimates of a path model. */
cof_section cof_describe_loadings, cof_describe_paths;
bool cof_lists_paths(const cof_fit *fit);

/* Sentences such as "2 shared, 3 private and 5 off"; NULL if memory runs out. */
const char *cof_roles_sentence(const cof_findings *findings);
const char *cof_rows_sentence(const cof_findings *findings);
const char *cof_run_sentence(const cof_findings *findings);

#endif
