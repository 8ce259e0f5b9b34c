\name{cofactor}
\alias{cofactor}
\alias{cofactor_compare}
\alias{cofactor_align}
\title{Fit, Compare and Align Latent Variable Models}
\description{
  \code{cofactor} trains a model, \code{cofactor_compare} scores models and baselines on held-out
  rows, and \code{cofactor_align} matches the rows of two views while it fits them. Each runs the
  \command{cofactor} command, which must be on the \env{PATH}.
}
\usage{
cofactor(model, data, ..., output = NULL, resume = FALSE)
cofactor_compare(models = NULL, data, target = NULL, ..., save = FALSE)
cofactor_align(model, data, ...)
}
\arguments{
  \item{model}{a name from the library, such as \code{"mrd"}; the path of a \file{.cof} file; or
    source text.}
  \item{models}{a vector of such models, or \code{NULL} for a default line-up.}
  \item{data}{a named list with a table for each view and input; one table; or a folder. A table is
    a data frame, a matrix, a sparse matrix, a vector or a path. Rows are joined by their names, or
    by position if they have none. Factors are categories, dates are days, and \code{NA} is a gap.}
  \item{\dots}{the model's parameters, such as \code{k = 5}, and the command's options, such as
    \code{seed}, \code{restarts}, \code{rotate}, \code{missing} and \code{as_is}. \code{id} names a
    column to use in place of row names, and \code{progress} turns the bar on or off. In
    \code{cofactor_compare}, a vector for a parameter makes a grid.}
  \item{output}{a file that receives checkpoints and the finished fit, for long runs.}
  \item{resume}{an unfinished fit to continue, or \code{TRUE} to continue from \code{output}.}
  \item{target}{the table to predict. By default each view is predicted in turn.}
  \item{save}{\code{TRUE}, or a path to write, keeps a predictor as the result's \code{fit}.}
}
\details{
  Faults are errors of class \code{"cofactor_error"}, and warnings have the class
  \code{"cofactor_warning"}. If \code{cofactor} is interrupted, it returns the best fit so far.
  Training has its own \code{seed}, which is 1 unless it is given.
}
\value{
  \code{cofactor} returns an object of class \code{"cofactor"}; see \code{\link{predict.cofactor}}
  and \code{\link{cofactor_export}}. It is not anonymised, so share it as you would the data.

  \code{cofactor_compare} returns a list with the \code{table} of scores and the \code{best} name.

  \code{cofactor_align} returns the \code{fit} and the \code{pairs}: a \code{match} and its
  \code{probability} for each row of the first view. Rows with the same name are known pairs. Mere
  row numbers pair nothing, and are given back as \code{VIEW.1}, \code{VIEW.2} and so on.
}
\examples{
if (nzchar(Sys.which("cofactor"))) {
  fit <- cofactor("fa", attitude, k = 2, rotate = "oblimin")
  print(coef(fit))
}
}
