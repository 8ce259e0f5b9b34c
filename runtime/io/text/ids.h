/* Telling a column of row ids from a column of data. */
#ifndef COF_IO_TEXT_IDS_H
#define COF_IO_TEXT_IDS_H

#include "runtime/io/source.h"
#include "runtime/io/text/dialect.h"

/* Whether a heading says that its column holds ids: patient_id, SampleID, Subject No. */
bool cof_names_ids(const char *name);

/* Why a column may hold the ids, from the weakest reason to the strongest. */
typedef enum {
    COF_NO_CLAIM,
    COF_CLAIM_INDEX,  /* it is the index that a program wrote: unnamed, or `Unnamed: 0` */
    COF_CLAIM_PADDED, /* whole numbers of one length, with leading zeros */
    COF_CLAIM_DATES,  /* it is first, and holds dates */
    COF_CLAIM_NAME,   /* cof_names_ids */
    COF_CLAIM_ID,     /* it is headed `id` */
    COF_CLAIM_TEXT,   /* it is first, and holds text */
    COF_CLAIM_OPTION  /* --id names it */
} cof_claim;

/* claims [heading->width], from the first records. A column with a claim is to be read as text, so
 * that 007 stays 007. */
void cof_find_claims(const cof_source *source, const cof_head *head, const cof_heading *heading,
                     cof_claim *claims);

/* Chooses among the claims of a table that has been read; -1 if none holds. */
cof_status cof_choose_ids(cof_arena *arena, const cof_source *source, const cof_claim *claims,
                          const cof_table *table, long *id_column);

/* Sets table->origin.keys. */
cof_status cof_find_keys(cof_arena *arena, long id_column, cof_table *table);

#endif
