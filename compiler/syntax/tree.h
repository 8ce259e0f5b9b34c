/* The syntax tree. It records what was written, and knows no built-in word. */
#ifndef COMPILER_SYNTAX_TREE_H
#define COMPILER_SYNTAX_TREE_H

#include "compiler/pool.h"
#include "compiler/source.h"

typedef enum {
    SYNTAX_NAME,    /* text, which is "..." for the views that the data names */
    SYNTAX_NUMBER,  /* text, as written */
    SYNTAX_STRING,  /* text, without quotes or escapes */
    SYNTAX_CALL,    /* text(items) */
    SYNTAX_INDEX,   /* text[items] */
    SYNTAX_OPTION,  /* text = items[0] */
    SYNTAX_LIST,    /* [items] */
    SYNTAX_RANGE,   /* items[0]..items[1] */
    SYNTAX_SUM,     /* items[0] + items[1] + ... */
    SYNTAX_PRODUCT, /* items[0] * items[1] * ... */

    SYNTAX_VIEW,      /* view items */
    SYNTAX_INPUT,     /* input items */
    SYNTAX_LATENT,    /* latent items */
    SYNTAX_TILDE,     /* items ~ body[0] */
    SYNTAX_INFER,     /* infer items = body[0] */
    SYNTAX_CORRELATE, /* correlate items */
    SYNTAX_TRAIN,     /* train(items) */
    SYNTAX_FOR,       /* for text in items { body } */
    SYNTAX_BROKEN,    /* a statement with a syntax error */

    SYNTAX_MODEL,   /* model text(items) { body } */
    SYNTAX_VARIANT, /* model text = body[0], a name or a call */
    SYNTAX_FILE     /* body */
} syntax_kind;

typedef struct {
    long count;
    struct syntax **at;
} syntax_list;

typedef struct syntax {
    syntax_kind kind;
    const char *text;
    syntax_list items, body;
    span span, text_span; /* of the whole, and of `text` */
} syntax;

syntax *syntax_new(pool *memory, syntax_kind kind, span place);

/* Appends `item`, unless it is NULL. */
syntax_list list_add(pool *memory, syntax_list list, syntax *item);

bool syntax_is_name(const syntax *tree, const char *name);
bool syntax_equal(const syntax *a, const syntax *b); /* but for places */

/* The option called `name` among `items`, or NULL. */
syntax *find_option(syntax_list items, const char *name);

/* An expression as source text. */
const char *syntax_text(pool *memory, const syntax *expression);
const char *quoted_text(pool *memory, const char *text);

/* Whether the text is one name with no dots, short enough. */
bool is_plain_name(const char *text);

#endif
