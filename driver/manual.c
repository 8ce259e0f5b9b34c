/* The manual page, whose verbs and options come from the tables that the parser uses. */
#include "driver/configured.h"
#include "driver/verbs.h"

static const char introduction[] =
    ".SH NAME\ncofactor \\- compile and fit multi-view latent variable models\n"
    ".SH SYNOPSIS\n.B cofactor\n.I VERB ARGUMENTS...\n"
    ".SH DESCRIPTION\n"
    "Cofactor compiles a short description of a latent variable model into a trainer, fits it to\n"
    "several tables about the same samples, and tells what they share and what is private to "
    "each.\n"
    ".TP\n.I MODEL\n"
    "FILE.cof, FILE.cof:NAME, a name from the library, or a variant such as "
    "\\(aqibfa(shared=5)\\(aq.\n"
    ".TP\n.I DATA\n"
    "NAME=FILE, FILE (named by its stem), or a folder of such files.\n"
    "FILE:a,b..c picks columns, and FILE:\\-a,\\-b drops them.\n"
    ".TP\n.I FIT\nAn HDF5 file that\n.B cofactor fit\nwrote.\n"
    ".SH VERBS\n";

static const char conclusion[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B CC\nThe C compiler for trainers. The default is the one that built Cofactor.\n"
    ".TP\n.B COFACTOR_CFLAGS\nFurther flags for that compiler.\n"
    ".TP\n.B COFACTOR_CACHE\nThe folder for compiled models. The default is\n"
    "$XDG_CACHE_HOME/cofactor, or else $HOME/.cache/cofactor.\n"
    ".TP\n.B COFACTOR_CACHE_MB\nIts size in megabytes (500).\n"
    ".TP\n.B OMP_NUM_THREADS\nThe default of \\-\\-threads.\n"
    ".SH EXIT STATUS\n"
    "0 when done; 1 for a fault in the model, the data or the run; 2 for a fault in the command\n"
    "line; 130 when interrupted.\n"
    ".SH EXAMPLES\n.nf\n"
    "cofactor fit bayesian_ibfa gene.csv lipid.csv \\-o fit.h5\n"
    "cofactor summary fit.h5\n"
    "cofactor predict fit.h5 gene=new.csv \\-\\-target lipid\n"
    "cofactor compare ibfa mrd gene.csv lipid.csv \\-\\-target lipid\n.fi\n";

static void print_roff(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\') fputc('\\', out);
        fputc(*text, out);
    }
}

void print_manual(FILE *out, const cof_verb *verbs)
{
    fprintf(out, ".TH COFACTOR 1 \"\" \"Cofactor %s\" \"User Commands\"\n", configured_version[0]);
    fputs(introduction, out);
    for (const cof_verb *verb = verbs; verb->name; verb++) {
        print_roff(out, ".SS cofactor ", verb->name);
        print_roff(out, " ", verb->operands);
        print_roff(out, "\n", verb->help);
        fputs(".\n", out);
        const cof_option *option = NULL;
        for (long i = 0; (option = cof_verb_option(verb, i)); i++) {
            fputs(".TP\n\\fB", out);
            if (option->letter) fprintf(out, "\\-%c, ", option->letter);
            print_roff(out, "\\-\\-", option->name);
            print_roff(out, "\\fR \\fI", option->value ? option->value : "");
            print_roff(out, "\\fR\n\\&", option->help);
            fputs(option->required ? " (required)\n" : "\n", out);
        }
    }
    fputs(conclusion, out);
}
