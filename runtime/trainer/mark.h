/* Marks tell Cofactor's own outputs from everyone else's files.
 *
 * A mark holds the kind of output, and a digest of the file's name and content. It is an extended
 * attribute or, where the file system has none, a hidden file .NAME.cofactor beside the output. */
#ifndef COF_TRAINER_MARK_H
#define COF_TRAINER_MARK_H

typedef enum {
    COF_MARK_NONE,
    COF_MARK_BROKEN, /* the file has been edited or renamed since it was marked */
    COF_MARK_OTHER,  /* of another kind of output */
    COF_MARK_SAME
} cof_mark;

/* `kind` is one word. A fit may be renamed, and stays a fit. A file that cannot be marked is left
 * without, and so is kept like a user's. */
void cof_mark_write(const char *path, const char *kind);
cof_mark cof_mark_read(const char *path, const char *kind);

/* Removes the file with its mark, and returns as unlink does. */
int cof_unlink_marked(const char *path);

#endif
