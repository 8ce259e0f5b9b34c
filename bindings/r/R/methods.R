# The generics of fitted models.

print.cofactor <- function(x, ...) {
  facts <- x$summary
  widths <- vapply(facts$views, function(view) as.numeric(view$columns), 0)
  roles <- table(facts$dimensions$role)
  cat(
    "Cofactor fit of ", facts$model, " to ", facts$rows, " rows",
    if (!isTRUE(facts$converged)) ", not converged",
    "\n  views: ", toString(paste0(names(widths), " (", widths, " columns)")),
    "\n  dimensions: ", toString(paste(roles, names(roles))),
    "\n  ", facts$objective$kind, ": ", format(facts$objective$value, nsmall = 2), "\n",
    sep = ""
  )
  invisible(x)
}

summary.cofactor <- function(object, ...) {
  with_call("summary", list(...), fit = object, function(call) {
    text <- run_call(call)$output
    structure(json_of(run_call(call, "--json")), text = text, class = "summary.cofactor")
  })
}

print.summary.cofactor <- function(x, ...) {
  writeLines(attr(x, "text"))
  invisible(x)
}

coef.cofactor <- function(object, view = NULL, ...) {
  tables <- cofactor_export(object)
  loadings <- lapply(tables[startsWith(names(tables), "loadings_")], as.matrix, TRUE)
  names(loadings) <- sub("^loadings_", "", names(loadings))
  if (length(loadings) == 0 || !all(view %in% names(loadings))) {
    fail("only views with a linear map have loadings: ", toString(c(names(loadings), "no others")))
  }
  if (!is.null(view)) loadings <- loadings[view]
  if (length(loadings) == 1) loadings[[1]] else loadings
}

nobs.cofactor <- function(object, ...) object$summary$rows

logLik.cofactor <- function(object, ...) {
  facts <- object$summary
  if (!identical(facts$objective$kind, "loglik") || is.null(facts$statistics$parameters)) {
    fail(
      "only a finished maximum-likelihood fit has a log-likelihood, and this one's objective is '",
      facts$objective$kind, "'; compare such models on held-out rows, with cofactor_compare()"
    )
  }
  df <- facts$statistics$parameters
  structure(facts$objective$value, df = df, nobs = facts$rows, class = "logLik")
}

anova.cofactor <- function(object, ...) {
  fits <- list(object, ...)
  if (length(fits) < 2) fail("anova() compares two or more nested fits")
  if (length(unique(lapply(fits, read_stored, "training/data_fingerprint"))) > 1) {
    fail("the fits are of different data, or of tables under different names")
  }
  written <- as.list(substitute(list(object, ...)))[-1]
  names <- vapply(written, function(x) if (is.language(x)) deparse1(x) else "fit", "")
  likelihoods <- lapply(fits, logLik)
  table <- data.frame(
    npar = vapply(likelihoods, function(x) as.numeric(attr(x, "df")), 0),
    AIC = vapply(likelihoods, stats::AIC, 0), BIC = vapply(likelihoods, stats::BIC, 0),
    logLik = unlist(likelihoods), row.names = make.unique(names)
  )
  table <- table[order(table$npar), ]
  table$Chisq <- c(NA, 2 * diff(table$logLik))
  table$Df <- c(NA, diff(table$npar))
  p <- stats::pchisq(table$Chisq, table$Df, lower.tail = FALSE)
  table[["Pr(>Chisq)"]] <- ifelse(table$Df > 0, p, NA)
  structure(table, heading = "Likelihood-ratio tests\n", class = c("anova", "data.frame"))
}
