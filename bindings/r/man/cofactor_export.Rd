\name{cofactor_export}
\alias{cofactor_export}
\alias{cofactor_impute}
\alias{cofactor_score}
\alias{cofactor_select}
\alias{cofactor_report}
\alias{cofactor_save}
\alias{cofactor_load}
\title{Further Uses of a Cofactor Fit}
\description{
  The verbs of the \command{cofactor} command that have no generic in R, and fit files, which the
  command and the Python package read too.
}
\usage{
cofactor_export(fit, ...)
cofactor_impute(fit, data, sd = FALSE, ...)
cofactor_score(fit, data, target = NULL, ...)
cofactor_select(fit, from, target, ...)
cofactor_report(fit, path, ...)
cofactor_save(fit, path, force = FALSE)
cofactor_load(path)
}
\arguments{
  \item{fit}{a fit from \code{\link{cofactor}}.}
  \item{data}{tables, as \code{\link{cofactor}} takes them.}
  \item{sd}{whether to return a list of the \code{mean} and the \code{sd}.}
  \item{from}{the view whose columns are ranked.}
  \item{target}{the view to score given the others, or that the columns should tell of.}
  \item{path}{the HTML page or the fit file.}
  \item{force}{whether to replace a file that is not a fit.}
  \item{\dots}{options of the verb, such as \code{labels}, \code{top} and \code{jointly}.}
}
\value{
  \code{cofactor_export} returns every table of results, and \code{cofactor_impute} every view with
  its gaps filled, as lists of data frames. \code{cofactor_score} returns the \code{log_density},
  its mean \code{per_row}, its \code{kind} and its value \code{by_row}. \code{cofactor_select}
  returns the ranked \code{columns}, with the \code{predictable} share of the target.
  \code{cofactor_load} returns a fit.
}
