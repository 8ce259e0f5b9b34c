# Usage: Rscript peers.R JOB K RESULT TABLE...
# Fits CSV tables that have no header, and writes the seconds and
# the objective to RESULT; or nothing, if R lacks the job's package.
arguments <- commandArgs(trailingOnly = TRUE)
k <- as.integer(arguments[2])
tables <- lapply(arguments[-(1:3)], function(path) {
  as.matrix(read.csv(path, header = FALSE))
})

# factanal reports the discrepancy from the saturated model.
fit_factanal <- function() {
  y <- tables[[1]]
  discrepancy <- stats::factanal(y, k)$criteria[["objective"]]
  function() {
    n <- nrow(y)
    log_det <- determinant(stats::cov(y) * (n - 1) / n)$modulus
    -n / 2 * (discrepancy + log_det + ncol(y) * (1 + log(2 * pi)))
  }
}

# Each of k correlated factors has its own run of columns.
fit_lavaan <- function() {
  y <- as.data.frame(tables[[1]])
  items <- split(names(y), rep(seq_len(k), each = ncol(y) / k))
  sums <- vapply(items, paste, "", collapse = " + ")
  model <- paste0("f", seq_len(k), " =~ ", sums, collapse = "\n")
  fit <- lavaan::cfa(model, y, meanstructure = TRUE)
  function() lavaan::fitMeasures(fit, "logl")
}

fit_ccagfa <- function() {
  settings <- CCAGFA::getDefaultOpts()
  settings$verbose <- 0
  fit <- CCAGFA::GFA(tables, k, settings)
  function() utils::tail(fit$cost, 1)
}

jobs <- list(
  factanal = list(package = "stats", fit = fit_factanal),
  lavaan = list(package = "lavaan", fit = fit_lavaan),
  CCAGFA = list(package = "CCAGFA", fit = fit_ccagfa)
)
job <- jobs[[arguments[1]]]
if (requireNamespace(job$package, quietly = TRUE)) {
  set.seed(1)
  seconds <- system.time(objective <- job$fit())[["elapsed"]]
  cat(seconds, format(objective(), digits = 12), "\n", file = arguments[3])
}
