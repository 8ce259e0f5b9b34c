\name{predict.cofactor}
\alias{predict.cofactor}
\alias{summary.cofactor}
\alias{coef.cofactor}
\alias{logLik.cofactor}
\alias{anova.cofactor}
\alias{simulate.cofactor}
\alias{plot.cofactor}
\title{Methods for a Cofactor Fit}
\description{The generics of fitted models. \code{AIC}, \code{BIC} and \code{nobs} work too.}
\usage{
\method{predict}{cofactor}(object, newdata = NULL, target = NULL, sd = FALSE, ...)
\method{summary}{cofactor}(object, ...)
\method{coef}{cofactor}(object, view = NULL, ...)
\method{logLik}{cofactor}(object, ...)
\method{anova}{cofactor}(object, ...)
\method{simulate}{cofactor}(object, nsim = NULL, seed = NULL, newdata = NULL, ...)
\method{plot}{cofactor}(x, which = c("relevance", "latents", "loadings", "trace"),
     labels = NULL, dimensions = NULL, view = NULL, ...)
}
\arguments{
  \item{object, x}{a fit from \code{\link{cofactor}}.}
  \item{newdata}{tables of new rows. Any views and cells may be absent. For \code{simulate}, the
    model's inputs.}
  \item{target}{the view to predict. Without it, the latent means are predicted.}
  \item{sd}{whether to return a list of the \code{mean} and the \code{sd}.}
  \item{view}{the view whose loadings are wanted.}
  \item{nsim}{the number of rows to draw; by default 100, or those of \code{newdata}.}
  \item{seed}{a whole number. By default it is drawn from R's generator.}
  \item{which}{what to draw.}
  \item{labels}{colours the rows: a data frame or a vector, matched by name if it has names.}
  \item{dimensions}{two names or numbers of dimensions; by default the most relevant.}
  \item{\dots}{options of the command; for \code{anova}, further fits of the same data; for
    \code{plot}, graphical parameters.}
}
\details{
  \code{logLik} and \code{anova} take maximum-likelihood fits. \code{anova} tests each against the
  next smaller, and does not check that they are nested.
}
\value{
  \code{predict} returns a data frame under the rows' names; without \code{newdata}, the latents of
  the training rows. \code{summary} returns the findings as a list, which prints as text.
  \code{coef} returns the loadings in the data's units: a matrix, or a list of them for several
  views. \code{simulate} returns a data frame for each view, and the \code{latent} points.
}
