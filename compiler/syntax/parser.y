/* The grammar. Actions only build trees. No word is reserved: a keyword is also a name, and the
 * token after it tells which is meant. */
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {syntax_}
%define api.token.prefix {TOKEN_}
%define api.location.type {span}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {reader *in}

%code requires {
#include "compiler/syntax/reader.h"
}

%code {
int syntax_lex(SYNTAX_STYPE *value, span *place, void *scanner);
static void syntax_error(const span *place, void *scanner, reader *in, const char *message);

#define YYLLOC_DEFAULT(whole, parts, count)                                                        \
    ((whole) = YYRHSLOC(parts, count),                                                             \
     (whole).first = (count) ? YYRHSLOC(parts, 1).first : (whole).end)

#define NONE ((syntax_list){0})
#define ADD(list, item) list_add(in->memory, (list), (item))
#define ONE(item) ADD(NONE, (item))
#define SYNTAX(kind, place, name, items, body) reader_syntax(in, SYNTAX_##kind, place, name, items, body)
}

%union {
    syntax *tree;
    syntax_list list;
}

%token END 0 "the end of the text"
%token GOAL_FILE GOAL_SETTINGS GOAL_SETTING /* in the order of parse_goal */
%token <tree> NAME "a name" NUMBER "a number" STRING "a quoted name" ELLIPSIS "'...'"
%token <tree> MODEL "'model'" VIEW "'view'" INPUT "'input'" LATENT "'latent'" INFER "'infer'"
%token <tree> CORRELATE "'correlate'" TRAIN "'train'" FOR "'for'" IN "'in'"
%token DOTS "'..'" LINE_END "the end of the line"

%type <tree> definition statement declared subject option argument index expression product
%type <tree> operand atom name
%type <list> definitions block statements declareds subjects names settings options arguments
%type <list> some_arguments indices

%%

goal
    : GOAL_FILE definitions  { in->result.tree = SYNTAX(FILE, @2, NULL, NONE, $2); }
    | GOAL_SETTINGS settings { in->result.tree = SYNTAX(LIST, @2, NULL, $2, NONE); }
    | GOAL_SETTING option    { in->result.tree = $2; }
    ;

definitions
    : definition                      { $$ = ONE($1); }
    | definitions LINE_END definition { $$ = ADD($1, $3); }
    ;

definition
    : %empty                       { $$ = NULL; }
    | MODEL name block             { $$ = SYNTAX(MODEL, @$, $2, NONE, $3); }
    | MODEL name settings block    { $$ = SYNTAX(MODEL, @$, $2, $3, $4); }
    | MODEL name '=' name          { $$ = SYNTAX(VARIANT, @$, $2, NONE, ONE($4)); }
    | MODEL name '=' name settings
        { $$ = SYNTAX(VARIANT, @$, $2, NONE, ONE(SYNTAX(CALL, @4, $4, $5, NONE))); }
    | MODEL error block            { $$ = NULL; in->spoilt = true; }
    | error                        { $$ = NULL; in->spoilt = true; }
    ;

block: '{' statements '}' { $$ = $2; };

statements
    : statement                                  { $$ = ONE($1); }
    | statements LINE_END { yyerrok; } statement { $$ = ADD($1, $4); }
    ;

statement
    : %empty                        { $$ = NULL; }
    | VIEW declareds                { $$ = SYNTAX(VIEW, @$, NULL, $2, NONE); }
    | INPUT declareds               { $$ = SYNTAX(INPUT, @$, NULL, $2, NONE); }
    | LATENT declareds              { $$ = SYNTAX(LATENT, @$, NULL, $2, NONE); }
    | subjects '~' expression       { $$ = SYNTAX(TILDE, @$, NULL, $1, ONE($3)); }
    | INFER subjects '=' expression { $$ = SYNTAX(INFER, @$, NULL, $2, ONE($4)); }
    | CORRELATE subjects            { $$ = SYNTAX(CORRELATE, @$, NULL, $2, NONE); }
    | TRAIN settings                { $$ = SYNTAX(TRAIN, @$, $1, $2, NONE); }
    | FOR name IN names block       { $$ = SYNTAX(FOR, @$, $2, $4, $5); }
    | error block                   { $$ = SYNTAX(BROKEN, @$, NULL, NONE, NONE); }
    | error                         { $$ = SYNTAX(BROKEN, @$, NULL, NONE, NONE); }
    ;

declareds
    : declared               { $$ = ONE($1); }
    | declareds ',' declared { $$ = ADD($1, $3); }
    ;

declared
    : subject
    | name '(' arguments ')'     { $$ = SYNTAX(CALL, @$, $1, $3, NONE); }
    | ELLIPSIS
    | ELLIPSIS '(' arguments ')' { $$ = SYNTAX(CALL, @$, $1, $3, NONE); }
    ;

subjects
    : subject              { $$ = ONE($1); }
    | subjects ',' subject { $$ = ADD($1, $3); }
    ;

subject
    : name
    | name '[' indices ']' { $$ = SYNTAX(INDEX, @$, $1, $3, NONE); }
    ;

names
    : name           { $$ = ONE($1); }
    | names ',' name { $$ = ADD($1, $3); }
    ;

settings
    : '(' ')'         { $$ = NONE; }
    | '(' options ')' { $$ = $2; }
    ;

options
    : option             { $$ = ONE($1); }
    | options ',' option { $$ = ADD($1, $3); }
    ;

option: name '=' expression { $$ = SYNTAX(OPTION, @$, $1, ONE($3), NONE); };

arguments
    : %empty { $$ = NONE; }
    | some_arguments
    ;

some_arguments
    : argument                    { $$ = ONE($1); }
    | some_arguments ',' argument { $$ = ADD($1, $3); }
    ;

argument: expression | option;

indices
    : index             { $$ = ONE($1); }
    | indices ',' index { $$ = ADD($1, $3); }
    ;

index
    : atom
    | atom DOTS atom { $$ = SYNTAX(RANGE, @$, NULL, ADD(ONE($1), $3), NONE); }
    ;

expression
    : product
    | expression '+' product { $$ = reader_operation(in, SYNTAX_SUM, $1, $3); }
    ;

product
    : operand
    | product '*' operand { $$ = reader_operation(in, SYNTAX_PRODUCT, $1, $3); }
    ;

operand
    : subject
    | NUMBER
    | STRING
    | name '(' arguments ')' { $$ = SYNTAX(CALL, @$, $1, $3, NONE); }
    | '[' ']'                { $$ = SYNTAX(LIST, @$, NULL, NONE, NONE); }
    | '[' indices ']'        { $$ = SYNTAX(LIST, @$, NULL, $2, NONE); }
    | '(' expression ')'     { $$ = $2; }
    ;

atom: name | NUMBER | STRING;

name: NAME | MODEL | VIEW | INPUT | LATENT | INFER | CORRELATE | TRAIN | FOR | IN;

%%

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner, reader *in)
{
    (void)scanner;
    yysymbol_kind_t kinds[YYNTOKENS];
    const int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    const char *expected[YYNTOKENS];
    long listed = 0;
    bool takes_name = false;
    for (int i = 0; i < count; i++) takes_name |= kinds[i] == YYSYMBOL_NAME;
    for (int i = 0; i < count; i++) {
        const bool is_keyword = kinds[i] >= YYSYMBOL_MODEL && kinds[i] <= YYSYMBOL_IN;
        if (!(takes_name && is_keyword) && kinds[i] != YYSYMBOL_YYEOF)
            expected[listed++] = yysymbol_name(kinds[i]);
    }
    reader_syntax_error(in, *yypcontext_location(context),
                        yysymbol_name(yypcontext_token(context)), listed, expected);
    return 0;
}

static void syntax_error(const span *place, void *scanner, reader *in, const char *message)
{
    (void)scanner;
    diag_error(in->diags, *place, "%s", message);
}
