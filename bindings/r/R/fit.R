# The verbs that make a fit. A fit holds its file's bytes, so saveRDS() keeps it whole.

new_fit <- function(path, call = list(), notes = character()) {
  summary <- json_of(run_command(c("summary", "--json", "--", path)))
  fit <- list(
    summary = summary, notes = notes, image = readBin(path, "raw", file.size(path)),
    id = call$id, columns = call$columns, levels = call$levels
  )
  if (length(summary$views) == 1 && !names(summary$views) %in% names(fit$columns)) {
    # The command gave the table without a name to the model's sole view.
    for (part in c("columns", "levels")) fit[[part]][[names(summary$views)]] <- fit[[part]][["y"]]
  }
  structure(fit, class = "cofactor")
}

cofactor <- function(model, data, ..., output = NULL, resume = FALSE) {
  with_call("fit", list(..., resume = !isFALSE(resume)), function(call) {
    path <- if (is.null(output)) file.path(call$folder, "fit.h5") else path.expand(output)
    if (!isFALSE(resume) && is.null(output) != inherits(resume, "cofactor")) {
      fail("resume takes the unfinished fit, or else TRUE along with output")
    }
    if (inherits(resume, "cofactor")) writeBin(resume$image, path)
    add_model(call, model)
    add_data(call, data)
    outcome <- run_call(call, "-o", path, keep_interrupted = TRUE)
    if (outcome$interrupted) {
      if (file.exists(paste0(path, ".unfinished"))) path <- paste0(path, ".unfinished")
      warn("training was interrupted; the fit can be used as it is, or continued with resume =")
    }
    new_fit(path, call, outcome$notes)
  })
}

cofactor_compare <- function(models = NULL, data, target = NULL, ..., save = FALSE) {
  with_call("compare", list(target = target, ...), function(call) {
    for (model in models) add_model(call, model)
    add_data(call, data)
    path <- if (is.logical(save)) file.path(call$folder, "fit.h5") else path.expand(save)
    result <- json_of(run_call(call, "--json", if (!isFALSE(save)) c("--save", path)))
    names(result)[names(result) == "rows"] <- "table"
    result$best <- result$table$name[result$table$best]
    if (!isFALSE(save)) result$fit <- new_fit(path, call)
    result
  })
}

cofactor_align <- function(model, data, ...) {
  with_call("align", list(...), function(call) {
    add_model(call, model)
    add_data(call, data)
    paths <- file.path(call$folder, c("fit.h5", "pairs.csv"))
    outcome <- run_call(call, "-o", paths[1], "--pairs", paths[2])
    pairs <- read_table(paths[2], list(match = character()))
    list(fit = new_fit(paths[1], call, outcome$notes), pairs = pairs)
  })
}

cofactor_load <- function(path) new_fit(path.expand(path))

cofactor_save <- function(fit, path, force = FALSE) {
  path <- normalizePath(path, mustWork = FALSE)
  is_fit <- function() !is.null(tryCatch(new_fit(path), cofactor_error = function(e) NULL))
  if (isTRUE(file.size(path) > 0) && !force && !is_fit()) {
    fail(path, " exists and is not a fit; choose another name, or pass force = TRUE")
  }
  draft <- tempfile(".cofactor-", dirname(path))
  on.exit(unlink(draft))
  writeBin(fit$image, draft)
  if (file.exists(path)) Sys.chmod(draft, file.mode(path), use_umask = FALSE)
  whole <- file.size(draft) == length(fit$image)
  if (!whole || !file.rename(draft, path)) fail("cannot write ", path)
  invisible(fit)
}

# One array of the fit's file.
read_stored <- function(fit, name) {
  with_call("summary", list(), fit = fit, function(call) {
    file <- hdf5r::H5File$new(call$words, "r")
    on.exit(file$close_all())
    file[[name]]$read(drop = FALSE)
  })
}
