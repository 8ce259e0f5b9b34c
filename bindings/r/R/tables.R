# Tables on their way to the command, in AnnData's layout, and back from it as CSV.

text_type <- function() hdf5r::H5T_STRING$new(size = Inf)$set_cset("UTF-8")

put_array <- function(group, name, values) {
  type <- if (is.character(values)) text_type()
  if (is.character(values)) values <- enc2utf8(values)
  group$create_dataset(name, values, dtype = type, chunk_dims = NULL)
}

put_label <- function(group, name, text) {
  group$create_attr(name, text, dtype = text_type(), space = hdf5r::H5S$new("scalar"))
}

put_frame <- function(file, name, index, columns = list()) {
  frame <- file$create_group(name)
  put_label(frame, "_index", "_index")
  put_array(frame, "_index", index)
  if (length(columns) == 0) return()
  names(columns) <- gsub("/", "\u2215", names(columns), fixed = TRUE)
  frame$create_attr("column-order", enc2utf8(names(columns)), dtype = text_type())
  for (c in seq_along(columns)) put_column(frame, names(columns)[c], columns[[c]])
}

# Doubles, with times in days as the command counts them; or text and factors as they are.
as_cells <- function(column) {
  if (is.character(column) || is.factor(column)) return(column)
  if (inherits(column, "POSIXt")) return(as.numeric(column) / 86400)
  if (inherits(column, "difftime")) return(as.numeric(column, units = "days"))
  if (is.list(column) || is.complex(column)) fail("a column holds lists or complex numbers")
  as.numeric(column)
}

put_column <- function(frame, name, column) {
  # Dates in text, or numbers with a stray word among them, are for the command to judge.
  if (is.character(column) && !any(grepl("^[-+.]?[0-9]", column))) column <- factor(column)
  if (is.character(column)) column[is.na(column)] <- ""
  if (!is.factor(column)) return(put_array(frame, name, column))
  group <- frame$create_group(name)
  group$create_attr("ordered", as.integer(is.ordered(column)), space = hdf5r::H5S$new("scalar"))
  column <- factor(column, levels(column))
  put_array(group, "codes", ifelse(is.na(column), -1L, as.integer(column) - 1L))
  put_array(group, "categories", levels(column))
}

put_sparse <- function(file, cells) {
  for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) cells <- methods::as(cells, class)
  group <- file$create_group("X")
  put_label(group, "encoding-type", "csc_matrix")
  group$create_attr("shape", dim(cells))
  put_array(group, "data", cells@x)
  put_array(group, "indices", cells@i)
  put_array(group, "indptr", cells@p)
}

# Columns that start with distinct whole numbers, and the first, since standing first is evidence.
# The command judges whether they are ids.
possible_ids <- function(cells) {
  is_key <- function(x) !anyNA(x) && all(x == floor(x)) && !anyDuplicated(x)
  found <- which(apply(utils::head(cells, 64), 2, is_key))
  if (length(found) > 0) found <- utils::head(union(1, found), 5)
  stats::setNames(lapply(found, function(c) unname(cells[, c])), colnames(cells)[found])
}

spell <- function(x) {
  whole <- is.double(x) && !is.object(x) && all(x == floor(x), na.rm = TRUE)
  if (whole) sprintf("%.0f", x) else as.character(x)
}

# `cells`: a matrix, a sparse matrix or a list of columns. `ids`: text, or NULL to join by position.
as_table <- function(value, name, id, fitted_columns) {
  if (is.null(dim(value))) {
    value <- structure(list(unname(value)), names = name, ids = names(value))
    return(list(cells = lapply(value, as_cells), ids = attr(value, "ids"), rows = lengths(value)))
  }
  if (any(dim(value) == 0)) fail(name, " has no rows or no columns")
  if (length(dim(value)) != 2) fail(name, " must have two dimensions")
  if (is.null(colnames(value))) {
    same <- length(fitted_columns) == ncol(value)
    colnames(value) <- if (same) fitted_columns else seq_len(ncol(value))
  }
  table <- list(cells = value, ids = rownames(value), rows = nrow(value))
  if (is.data.frame(value) || is.character(value)) table <- take_columns(table, name, id)
  if (identical(id, "none")) table$ids <- NULL
  table
}

take_columns <- function(table, name, id) {
  frame <- as.data.frame(table$cells)
  if (anyDuplicated(names(frame))) fail(name, ": two columns have one name; rename or drop one")
  columns <- as.list(do.call(data.frame, c(as.list(frame), check.names = FALSE)))
  key <- intersect(as.character(id), names(columns))[1]
  if (!is.na(key)) {
    if (anyNA(columns[[key]])) fail(name, ": column '", key, "' has a gap, and rows need ids")
    table$ids <- spell(columns[[key]])
    table$has_id <- TRUE
    columns[[key]] <- NULL
  }
  table$cells <- lapply(columns, as_cells)
  table
}

# Returns the word that names the table on a command line.
write_table <- function(table, path) {
  file <- hdf5r::H5File$new(path, "w-")
  on.exit(file$close_all())
  cells <- table$cells
  index <- if (is.null(table$ids)) seq_len(table$rows) else table$ids
  picks <- if (is.null(table$ids)) ":-id" else ""
  if (is.list(cells) && !all(vapply(cells, is.double, TRUE))) {
    put_frame(file, "obs", index, cells)
    return(paste0(path, ":/obs", picks))
  }
  if (is.list(cells)) cells <- do.call(cbind, cells)
  put_frame(file, "var", colnames(cells))
  if (inherits(cells, "Matrix")) {
    put_frame(file, "obs", index)
    put_sparse(file, cells)
  } else {
    cells <- matrix(as.numeric(cells), nrow(cells), dimnames = list(NULL, colnames(cells)))
    put_frame(file, "obs", index, possible_ids(cells))
    put_array(file, "X", t(cells))
  }
  paste0(path, ":/X", picks)
}

# R's own reading of decimals can be off in the last bit, and jsonlite's is exact.
parse_numbers <- function(text) {
  plain <- grepl("^-?(0|[1-9][0-9]*)([.][0-9]+)?(e[-+]?[0-9]+)?$", text)
  if (!all(plain | is.na(text) | text %in% c("inf", "-inf"))) return(text)
  numbers <- as.numeric(text)
  json <- paste0("[", paste(text[plain], collapse = ","), "]")
  numbers[plain] <- as.numeric(jsonlite::parse_json(json, simplifyVector = TRUE))
  numbers
}

# The command puts an apostrophe before what a spreadsheet would run as a formula.
unguard <- function(text) sub("^'('*[-=+@\t\r])", "\\1", text)

# Ids become row names, unless they repeat. `levels` has an empty factor or text for some columns.
read_table <- function(path, levels = list()) {
  frame <- utils::read.csv(
    path,
    colClasses = "character", na.strings = "", check.names = FALSE, encoding = "UTF-8"
  )
  names(frame) <- unguard(names(frame))
  frame[] <- lapply(frame, unguard)
  for (c in seq_along(frame)[-1]) frame[[c]] <- typed(frame[[c]], levels[[names(frame)[c]]])
  ids <- frame[[1]]
  if (anyDuplicated(ids)) return(frame)
  if (all(grepl("^(0|-?[1-9][0-9]{0,8})$", ids))) ids <- as.integer(ids)
  structure(frame[-1], row.names = ids)
}

typed <- function(text, like) {
  if (is.character(like)) return(text)
  if (is.null(like) || !all(text %in% c(levels(like), NA))) return(parse_numbers(text))
  factor(text, levels(like), ordered = is.ordered(like))
}

read_tables <- function(folder, levels = list()) {
  files <- list.files(folder, "[.]csv$")
  names <- sub("[.]csv$", "", files)
  stats::setNames(Map(read_table, file.path(folder, files), levels[names]), names)
}
