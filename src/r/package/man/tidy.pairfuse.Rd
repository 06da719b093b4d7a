\name{tidy.pairfuse}
\alias{tidy.pairfuse}
\alias{glance.pairfuse}
\alias{augment.pairfuse}
\title{Methods for broom}
\description{A fit as tibbles, for the generics of the packages \pkg{broom} and \pkg{generics}.}
\usage{
\method{tidy}{pairfuse}(x, component = c("estimates", "contrasts", "membership"),
     conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...)
\method{glance}{pairfuse}(x, ...)
\method{augment}{pairfuse}(x, data = NULL, newdata = NULL, ...)
}
\arguments{
  \item{x}{a result of \code{\link{pairfuse}}.}
  \item{component}{the coefficients, their differences between two clusters, or the effects of the covariates of
    membership.}
  \item{conf.int, conf.level}{whether to add intervals, and their level.}
  \item{exponentiate}{whether to give estimates and intervals as ratios. The errors stay as they are.}
  \item{data}{the data of the fit. The default is the rows that it used.}
  \item{newdata}{other rows to predict.}
  \item{\dots}{not used.}
}
\value{
\code{tidy} has a row for each estimate, with the \code{cluster} \code{NA} for a shared one. \code{glance} has one
row. \code{augment} adds \code{.cluster}, \code{.probability} and the fitted values to each row of the data.
}
\examples{
if (requireNamespace("generics", quietly = TRUE)) {
  fit <- pairfuse(weight ~ Time, ChickWeight, unit = "Chick", clusters = 2)
  print(generics::tidy(fit, conf.int = TRUE))
  print(generics::glance(fit))
}
}
