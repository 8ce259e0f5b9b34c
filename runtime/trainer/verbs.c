/* The table of a trainer's verbs and options. */
#include "runtime/train/run.h"
#include "runtime/trainer/options.h"

/* Each gives the leading members of a cof_option. */
#define FLAG(its_name, its_help) .name = (its_name), .help = (its_help)
#define VALUE(its_name, its_value, its_kind, its_help)                                             \
    FLAG(its_name, its_help), .value = (its_value), .kind = (its_kind)
#define WHOLE(its_name, its_value, from, to, its_help)                                             \
    VALUE(its_name, its_value, COF_VALUE_WHOLE, its_help), .least = (from), .most = (to)
#define OUTPUT(what, its_value, its_kind, its_help)                                                \
    VALUE("output", its_value, its_kind, its_help), .letter = 'o', .writes = (what)

#define TABLE_OUTPUT                                                                               \
    OUTPUT("table", "OUT", COF_VALUE_FILE,                                                         \
           "write here: .csv, .tsv, .npy or .h5ad (standard output)")
#define FOLDER_OUTPUT(verb)                                                                        \
    OUTPUT(verb, "DIR", COF_VALUE_FOLDER, "the folder to write"), .required = true
#define SD                                                                                         \
    VALUE("sd", "OUT", COF_VALUE_FILE, "also write the standard deviations"), .writes = "table"
#define QUANTILE                                                                                   \
    VALUE("quantile", "P", COF_VALUE_NUMBER, "give this quantile of each cell, not its mean"),     \
        .most = 1
#define JSON FLAG("json", "print JSON")
#define SEED WHOLE("seed", "N", 0, 1e15, "seed of the random numbers (1)")
#define THRESHOLD                                                                                  \
    VALUE("threshold", "T", COF_VALUE_NUMBER, "a dimension is on above this relevance (0.005)"),   \
        .most = 1

const cof_option cof_variant_options[] = {
    {VALUE("set", "NAME=VALUE", COF_VALUE_TEXT, "give a parameter of the model"), .repeats = true},
    {VALUE("views", "A,B", COF_VALUE_TEXT, "the tables that `view ...` takes")},
    {0}};

const cof_option cof_table_options[] = {
    {VALUE("id", "NAME,...", COF_VALUE_TEXT, "the column that holds row ids, or none"),
     .repeats = true},
    {VALUE("transpose", "NAME", COF_VALUE_TEXT, "this table has a column for each sample"),
     .repeats = true},
    {VALUE("missing", "CODE,...", COF_VALUE_TEXT, "further spellings of a gap, such as -99"),
     .repeats = true},
    {VALUE("encoding", "NAME", COF_VALUE_TEXT, "the text's encoding, as iconv names it (UTF-8)"),
     .repeats = true},
    {VALUE("skip", "N", COF_VALUE_TEXT, "lines to pass over before the header"), .repeats = true},
    {VALUE("header", "yes|no", COF_VALUE_TEXT, "whether the first line names the columns"),
     .repeats = true},
    {VALUE("as-is", "NAME", COF_VALUE_TEXT, "what looks like a slip in this table is data"),
     .repeats = true},
    {0}};

const cof_option cof_training_options[] = {
    {SEED},
    {WHOLE("restarts", "N", 1, COF_MOST_RESTARTS, "train from N starts and keep the best (1)")},
    {WHOLE("iterations", "N", 1, 1e9, "the most iterations from each start")},
    {WHOLE("batch", "N", 1, 1e9, "train on minibatches of N rows, leaving binary tables on disk")},
    {VALUE("optimiser", "auto|lbfgs|scg|adam", COF_VALUE_CHOICE, "for gradient training (auto)")},
    {VALUE("rotate", "none|varimax|promax|oblimin", COF_VALUE_CHOICE,
           "rotate the factors of a linear model (none)")},
    {0}};

const cof_verb cof_training_verb = {.name = "training", .groups = {cof_training_options}};

const cof_option cof_running_options[] = {
    {WHOLE("threads", "N", 1, 1024, "threads to use (OMP_NUM_THREADS, or one a core)")},
    {FLAG("quiet", "print no progress or notes, only warnings and errors"), .letter = 'q'},
    {0}};

static const cof_option fit_options[] = {
    {OUTPUT("fit", "FIT", COF_VALUE_FILE, "the fit file to write"), .required = true},
    {VALUE("covariance", "NAME=N", COF_VALUE_TEXT,
           "that table is a covariance or correlation matrix of N rows")},
    {FLAG("resume", "continue from the checkpoint in FIT, or in FIT.unfinished")},
    {VALUE("checkpoint", "SECONDS", COF_VALUE_NUMBER, "time between checkpoints (30)"),
     .most = 1e9},
    {0}};

static const cof_option align_options[] = {
    {OUTPUT("fit", "FIT", COF_VALUE_FILE, "the fit file to write"), .required = true},
    {VALUE("pairs", "OUT", COF_VALUE_FILE, "the table of id, match and probability to write"),
     .writes = "table", .required = true},
    {FLAG("suspect", "rows with the same id may be mixed up: find those that are")},
    {0}};

static const cof_option summary_options[] = {{JSON}, {THRESHOLD}, {0}};

static const cof_option predict_options[] = {
    {VALUE("target", "NAME", COF_VALUE_TEXT, "the view to predict"), .required = true},
    {TABLE_OUTPUT},
    {SD},
    {QUANTILE},
    {WHOLE("modes", "K", 1, 1000, "give up to K candidates a row, with probabilities")},
    {0}};

static const cof_option embed_options[] = {
    {TABLE_OUTPUT},
    {SD},
    {FLAG("weighted", "scale each dimension by the root of its relevance")},
    {0}};

static const cof_option score_options[] = {
    {VALUE("target", "NAME", COF_VALUE_TEXT, "score this view alone, given the others")},
    {OUTPUT("table", "OUT", COF_VALUE_FILE, "also write each row's log density")},
    {JSON},
    {0}};

static const cof_option impute_options[] = {{FOLDER_OUTPUT("impute")}, {QUANTILE}, {0}};

static const cof_option sample_options[] = {
    {FOLDER_OUTPUT("sample")},
    {WHOLE("rows", "N", 1, 1e9, "draw N rows from the prior (100)")},
    {VALUE("latent", "FILE", COF_VALUE_FILE, "use these latent points instead")},
    {FLAG("mean", "leave out the noise")},
    {SEED},
    {0}};

static const cof_option select_options[] = {
    {VALUE("from", "VIEW", COF_VALUE_TEXT, "the view whose columns are ranked"), .required = true},
    {VALUE("for", "VIEW", COF_VALUE_TEXT, "the view they should tell of"), .required = true},
    {WHOLE("top", "K", 1, 1e9, "keep the best K")},
    {FLAG("jointly", "choose K columns (10) that predict the other view together")},
    {JSON},
    {TABLE_OUTPUT},
    {0}};

static const cof_option export_options[] = {
    {FOLDER_OUTPUT("export")},
    {VALUE("labels", "FILE", COF_VALUE_FILE, "test each dimension against this table")},
    {THRESHOLD},
    {0}};

static const cof_option report_options[] = {
    {OUTPUT("report", "REPORT.html", COF_VALUE_FILE, "the page to write"), .required = true},
    {VALUE("labels", "FILE", COF_VALUE_FILE, "test and draw the dimensions against this table")},
    {THRESHOLD},
    {0}};

#define WITH_TABLES(own)                                                                           \
    {                                                                                              \
        own, cof_table_options, cof_running_options                                                \
    }
#define WITHOUT_TABLES(own)                                                                        \
    {                                                                                              \
        own, cof_running_options                                                                   \
    }

const cof_verb cof_trainer_verbs[] = {
    {"fit",
     "DATA...",
     "Train the model on tables",
     false,
     COF_DATA_REQUIRED,
     {fit_options, cof_variant_options, cof_training_options, cof_table_options,
      cof_running_options}},
    {"align",
     "DATA...",
     "Find which rows of two views belong together, and train on them",
     false,
     COF_DATA_REQUIRED,
     {align_options, cof_variant_options, cof_training_options, cof_table_options,
      cof_running_options}},
    {"summary", "FIT", "Show which dimensions are shared, private or off", true, COF_DATA_NEVER,
     WITHOUT_TABLES(summary_options)},
    {"predict", "FIT DATA...", "Predict one view of new rows from the others", true,
     COF_DATA_REQUIRED, WITH_TABLES(predict_options)},
    {"embed", "FIT DATA...", "Give the latent means of new rows", true, COF_DATA_REQUIRED,
     WITH_TABLES(embed_options)},
    {"score", "FIT DATA...", "Give the log density of held-out rows", true, COF_DATA_REQUIRED,
     WITH_TABLES(score_options)},
    {"impute", "FIT DATA...", "Fill the gaps in tables", true, COF_DATA_REQUIRED,
     WITH_TABLES(impute_options)},
    {"sample", "FIT [DATA...]", "Draw new rows; DATA gives the model's inputs", true,
     COF_DATA_OPTIONAL, WITH_TABLES(sample_options)},
    {"select", "FIT", "Rank one view's columns by what they tell of another", true, COF_DATA_NEVER,
     WITHOUT_TABLES(select_options)},
    {"export", "FIT", "Write latents, loadings and relevance as CSV", true, COF_DATA_NEVER,
     WITH_TABLES(export_options)},
    {"report", "FIT", "Draw the fit as one HTML page", true, COF_DATA_NEVER,
     WITH_TABLES(report_options)},
    {0}};
