# The verbs that ask a fit something.

# A table without a name is the one view that could be meant.
add_rows <- function(call, fit, data, target = NULL) {
  others <- setdiff(names(fit$summary$views), target)
  add_data(call, data, if (length(others) == 1) others else "y")
}

predict.cofactor <- function(object, newdata = NULL, target = NULL, sd = FALSE, ...) {
  if (is.null(newdata)) {
    if (!is.null(target)) fail("a fit does not keep its data, so a prediction needs newdata")
    if (...length() > 0) fail("further arguments need newdata")
    tables <- cofactor_export(object)
    return(if (sd) list(mean = tables$latents, sd = tables$latents_sd) else tables$latents)
  }
  verb <- if (is.null(target)) "embed" else "predict"
  with_call(verb, list(target = target, ...), fit = object, function(call) {
    add_rows(call, object, newdata, target)
    paths <- file.path(call$folder, c("mean.csv", "sd.csv"))
    run_call(call, "-o", paths[1], if (sd) c("--sd", paths[2]))
    mean <- read_table(paths[1], if (!is.null(target)) object$levels[[target]])
    if (sd) list(mean = mean, sd = read_table(paths[2])) else mean
  })
}

simulate.cofactor <- function(object, nsim = NULL, seed = NULL, newdata = NULL, ...) {
  if (is.null(seed)) seed <- sample.int(.Machine$integer.max, 1)
  with_call("sample", list(rows = nsim, seed = seed, ...), fit = object, function(call) {
    if (!is.null(newdata)) add_data(call, newdata)
    run_call(call, "-o", file.path(call$folder, "out"))
    read_tables(file.path(call$folder, "out"), as.list(object$levels))
  })
}

cofactor_impute <- function(fit, data, sd = FALSE, ...) {
  with_call("impute", list(...), fit = fit, function(call) {
    add_rows(call, fit, data)
    folder <- file.path(call$folder, "out")
    run_call(call, "-o", folder)
    filled <- read_tables(folder, as.list(fit$levels))
    if (sd) list(mean = filled, sd = read_tables(file.path(folder, "sd"))) else filled
  })
}

cofactor_score <- function(fit, data, target = NULL, ...) {
  with_call("score", list(target = target, ...), fit = fit, function(call) {
    add_rows(call, fit, data)
    path <- file.path(call$folder, "rows.csv")
    c(json_of(run_call(call, "--json", "-o", path)), list(by_row = read_table(path)))
  })
}

cofactor_select <- function(fit, from, target, ...) {
  with_call("select", list(...), fit = fit, function(call) {
    json_of(run_call(call, "--from", from, "--for", target, "--json"))
  })
}

cofactor_export <- function(fit, ...) {
  with_call("export", list(...), fit = fit, function(call) {
    run_call(call, "-o", file.path(call$folder, "out"))
    read_tables(file.path(call$folder, "out"))
  })
}

cofactor_report <- function(fit, path, ...) {
  with_call("report", list(...), fit = fit, function(call) run_call(call, "-o", path.expand(path)))
  invisible(path)
}
