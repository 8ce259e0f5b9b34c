/* The findings set against a table of labels. */
#ifndef COF_REPORT_LABELS_H
#define COF_REPORT_LABELS_H

#include "runtime/analyse/association.h"
#include "runtime/report/findings.h"

typedef struct {
    cof_table table; /* with the fit's rows */
    cof_associations associations;
} cof_labelling;

/* Tests the dimensions that are on against `labels`, as read and in any row order, and puts the
 * panels of the results first. */
cof_status cof_describe_labels(cof_findings *findings, const cof_table *labels,
                               cof_labelling *labelling);

#endif
