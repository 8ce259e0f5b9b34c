/* The syntax tree. It records what was written, and knows no built-in word. */
#ifndef COMPILER_SYNTAX_TREE_H
#define COMPILER_SYNTAX_TREE_H

#include "compiler/pool.h"
#include "compiler/source.h"

typedef enum {
    NODE_NAME,    /* text, which is "..." for the views that the data names */
    NODE_NUMBER,  /* text, as written */
    NODE_STRING,  /* text, without quotes or escapes */
    NODE_CALL,    /* text(items) */
    NODE_INDEX,   /* text[items] */
    NODE_OPTION,  /* text = items[0] */
    NODE_LIST,    /* [items] */
    NODE_RANGE,   /* items[0]..items[1] */
    NODE_SUM,     /* items[0] + items[1] + ... */
    NODE_PRODUCT, /* items[0] * items[1] * ... */

    NODE_VIEW,   /* view items */
    NODE_INPUT,  /* input items */
    NODE_LATENT, /* latent items */
    NODE_TILDE,  /* items ~ body[0] */
    NODE_INFER,  /* infer items = body[0] */
    NODE_TRAIN,  /* train(items) */
    NODE_FOR,    /* for text in items { body } */
    NODE_BROKEN, /* a statement with a syntax error */

    NODE_MODEL,   /* model text(items) { body } */
    NODE_VARIANT, /* model text = body[0], a name or a call */
    NODE_FILE     /* body */
} node_kind;

typedef struct {
    long count;
    struct node **at;
} node_list;

typedef struct node {
    node_kind kind;
    const char *text;
    node_list items, body;
    span span, text_span; /* of the whole, and of `text` */
} node;

node *node_new(pool *memory, node_kind kind, span place);

/* Appends `item`, unless it is NULL. */
node_list list_add(pool *memory, node_list list, node *item);

bool node_is_name(const node *tree, const char *name);
bool node_equal(const node *a, const node *b); /* but for places */

/* The option called `name` among `items`, or NULL. */
node *find_option(node_list items, const char *name);

/* An expression as source text. */
const char *node_text(pool *memory, const node *expression);
const char *quoted_text(pool *memory, const char *text);

/* Whether the text is one name with no dots, short enough. */
bool is_plain_name(const char *text);

#endif
