# One command line: its models, tables and options, with a private folder for their files.

known_options <- new.env()

# Each option of a verb, with what the help calls its value; "" if it takes none.
options_of <- function(verb) {
  if (is.null(known_options[[verb]])) {
    help <- run_command(c(verb, "--help"))$output
    parts <- do.call(rbind, regmatches(help, regexec("^ +(-., )?--([a-z-]+) ?(\\S*)", help)))
    known_options[[verb]] <- stats::setNames(parts[, 4], parts[, 3])
  }
  known_options[[verb]]
}

# Runs `work` on a new call, and then removes the call's folder.
with_call <- function(verb, options, work, fit = NULL) {
  if (sum(nzchar(names(options))) < length(options)) fail("every further argument needs a name")
  options <- Filter(Negate(is.null), options)
  call <- list2env(list(
    verb = verb, words = character(), folder = tempfile("cofactor-"), count = 0,
    options = options, id = if (is.null(options[["id"]])) fit$id else options[["id"]],
    fitted_columns = fit$columns, columns = list(), levels = list(), tables = character(),
    has_files = FALSE, has_id = FALSE
  ))
  dir.create(call$folder, mode = "0700")
  on.exit(unlink(call$folder, recursive = TRUE))
  if (!is.null(fit)) {
    call$words <- new_path(call, "fit")
    writeBin(fit$image, call$words)
  }
  work(call)
}

# Each file has a folder of its own, so it can bear the name that messages should show.
new_path <- function(call, name) {
  call$count <- call$count + 1
  dir.create(file.path(call$folder, call$count))
  file.path(call$folder, call$count, name)
}

is_path <- function(value) is.character(value) && length(value) == 1 && is.null(dim(value))

# A name that starts with a dash would be an option.
operand <- function(path) sub("^-", "./-", path.expand(path))

add_model <- function(call, model) {
  if (length(model) > 1 || grepl("[{\n]|^\\s*model\\s", model)) {
    path <- new_path(call, "model.cof")
    writeLines(enc2utf8(model), path, useBytes = TRUE)
    model <- path
  }
  call$words <- c(call$words, operand(model))
}

table_word <- function(call, name, value) {
  if (!grepl("^[A-Za-z_][A-Za-z0-9_]*$", name, perl = TRUE)) {
    fail("name each table with letters, digits and '_', as in list(left = ..., right = ...)")
  }
  call$tables <- union(call$tables, name)
  if (is_path(value)) {
    call$has_files <- TRUE
    return(paste0(name, "=", operand(value)))
  }
  table <- as_table(value, name, call$id, call$fitted_columns[[name]])
  counted <- as.character(seq_len(table$rows))
  unpaired <- call$verb == "align" && !isTRUE(call$options[["suspect"]])
  if (unpaired && (is.null(table$ids) || identical(table$ids, counted))) {
    table$ids <- paste0(name, ".", counted) # row numbers must pair nothing
  }
  cells <- table$cells
  call$has_id <- call$has_id || isTRUE(table$has_id)
  call$columns[[name]] <- if (is.list(cells)) names(cells) else colnames(cells)
  if (is.list(cells)) call$levels[[name]] <- lapply(Filter(Negate(is.double), cells), `[`, 0)
  paste0(name, "=", write_table(table, new_path(call, name)))
}

# `sole` names a table that comes without a name.
data_words <- function(call, data, sole) {
  if (is_path(data)) {
    call$has_files <- TRUE
    return(operand(data))
  }
  if (!is.list(data) || is.data.frame(data)) data <- stats::setNames(list(data), sole)
  names <- if (is.null(names(data))) "" else names(data)
  unlist(Map(table_word, list(call), names, data))
}

add_data <- function(call, data, sole = "y") {
  call$words <- c(call$words, data_words(call, data, sole))
  id <- call$options[["id"]]
  if (!is.null(id) && !identical(id, "none") && !call$has_id && !call$has_files) {
    fail("id = \"", id[1], "\": no table has a column of that name")
  }
}

# Values in the language of models, or of options.
literals <- function(value, truths = c("false", "true")) {
  if (is.logical(value)) return(truths[value + 1])
  if (is.numeric(value)) spell(value) else as.character(value)
}

bracketed <- function(value) {
  items <- paste(literals(unlist(value)), collapse = ", ")
  if (length(value) == 1 && !is.list(value)) items else paste0("[", items, "]")
}

setting_word <- function(call, name, value) {
  variants <- if (call$verb == "compare") as.list(value) else list(value)
  paste0("--set=", name, "=", paste(vapply(variants, bracketed, ""), collapse = ","))
}

# The items of an option's list. Names give each table its own.
items <- function(value) {
  each <- lapply(value, literals, c("no", "yes"))
  tables <- if (!is.null(names(value))) rep(paste0(names(value), "="), lengths(each))
  paste0(tables, unlist(each), collapse = ",")
}

option_values <- function(call, name, takes, value) {
  if (startsWith(takes, "DATA")) return(data_words(call, value, call$tables[1]))
  if (grepl("FILE", takes) && NROW(value) > 1) {
    return(write_table(as_table(value, name, call$id, NULL), new_path(call, name)))
  }
  if (takes == "NAME" && is.logical(value)) return(call$tables[value])
  items(if (is_path(value)) path.expand(value) else value)
}

# An argument is the option of that name or, if there is none, a parameter of the model.
argument_words <- function(call, argument, value) {
  name <- chartr("_.", "--", argument)
  known <- options_of(call$verb)
  if (name == "set") return(unlist(Map(setting_word, list(call), names(value), value)))
  if (!name %in% names(known)) {
    if (!"set" %in% names(known)) fail("unused argument '", argument, "'")
    return(setting_word(call, argument, value))
  }
  if (!nzchar(known[[name]])) return(paste0("--", name)[isTRUE(value)])
  sprintf("--%s=%s", name, option_values(call, name, known[[name]], value))
}

run_call <- function(call, ..., keep_interrupted = FALSE) {
  options <- call$options
  progress <- if (is.null(options[["progress"]])) interactive() else options[["progress"]]
  options[c("progress", if (!call$has_files) "id")] <- NULL
  given <- unlist(Map(argument_words, rep(list(call), length(options)), names(options), options))
  ours <- paste0("\\Q", call$folder, "\\E/(?:\\d+/)?([\\w.]*)(?::/(?:X|obs)\\b)?(?::-id)?")
  tidy <- function(text) gsub(ours, "\\1", text, perl = TRUE)
  run_command(unname(c(call$verb, call$words, ..., given)), tidy, progress, keep_interrupted)
}

json_of <- function(outcome) {
  jsonlite::parse_json(paste(outcome$output, collapse = "\n"), simplifyVector = TRUE)
}
