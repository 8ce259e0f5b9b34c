%top{
/* The scanner. A line end is a token, except inside ( ) and [ ]. */
#include "compiler/syntax/parser.h"

/* Flex has a variable called `source`. */
#pragma GCC diagnostic ignored "-Wshadow"
}

%option reentrant bison-bridge bison-locations prefix="syntax_" extra-type="reader *"
%option 8bit never-interactive nodefault noinput nounput noyywrap warn

%{
#define YYSTYPE SYNTAX_STYPE
#define YYLTYPE SYNTAX_LTYPE
#define YY_USER_ACTION reader_advance(yyextra, yyleng); *yylloc = yyextra->token;

#define SEND(kind) do { reader_keep_token(yyextra); return (kind); } while (0)
#define SEND_NODE(kind, read) SEND((yylval->tree = read(yyextra)) ? (kind) : TOKEN_SYNTAX_error)
%}

NAME      [A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z0-9_]+)*
NUMBER    -?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?
TAIL      [\x80-\xBF]
WIDE      [\xC2-\xDF]{TAIL}|[\xE0-\xEF]{TAIL}{2}|[\xF0-\xF4]{TAIL}{3}
STRING    \"([ !#-\[\]-~]|\\[\\"]|{WIDE})*\"

%%

%{
    if (yyextra->stopped) return TOKEN_END;
    if (!yyextra->started) {
        yyextra->started = true;
        *yylloc = yyextra->token;
        return TOKEN_GOAL_FILE + (int)yyextra->goal;
    }
%}

[ \t\r]+|\xEF\xBB\xBF
#[^\n\0]*        reader_keep_token(yyextra);
\n               { reader_keep_token(yyextra); if (yyextra->bracket_count == 0) return TOKEN_LINE_END; }

model            SEND_NODE(TOKEN_MODEL, reader_name);
view             SEND_NODE(TOKEN_VIEW, reader_name);
input            SEND_NODE(TOKEN_INPUT, reader_name);
latent           SEND_NODE(TOKEN_LATENT, reader_name);
infer            SEND_NODE(TOKEN_INFER, reader_name);
correlate        SEND_NODE(TOKEN_CORRELATE, reader_name);
train            SEND_NODE(TOKEN_TRAIN, reader_name);
for              SEND_NODE(TOKEN_FOR, reader_name);
in               SEND_NODE(TOKEN_IN, reader_name);
{NAME}           SEND_NODE(TOKEN_NAME, reader_name);
"..."            SEND_NODE(TOKEN_ELLIPSIS, reader_name);
{NUMBER}         SEND_NODE(TOKEN_NUMBER, reader_number);
{STRING}         SEND_NODE(TOKEN_STRING, reader_string);
".."             SEND(TOKEN_DOTS);
[][(){}~=,+*]    SEND(reader_mark(yyextra) ? yytext[0] : TOKEN_SYNTAX_error);

\"[^"\n]*\"?|'[^'\n]*'|"<-"|"<<-"|"->"|":="|{WIDE}+|.   { reader_reject(yyextra); return TOKEN_SYNTAX_error; }

<<EOF>>          { reader_advance(yyextra, 0); *yylloc = yyextra->token; return TOKEN_END; }

%%

bool run_parser(reader *in)
{
    const source *text = in->token.source;
    yyscan_t scanner;
    if (syntax_lex_init_extra(in, &scanner) != 0) {
        diag_error(in->diags, in->token, "out of memory");
        return false;
    }
    syntax__scan_bytes(text->text + in->token.end, (int)(text->length - in->token.end), scanner);
    const bool finished = syntax_parse(scanner, in) == 0;
    syntax_lex_destroy(scanner);
    return finished;
}
