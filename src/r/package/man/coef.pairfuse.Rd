\name{coef.pairfuse}
\alias{coef.pairfuse}
\alias{vcov.pairfuse}
\alias{confint.pairfuse}
\alias{nobs.pairfuse}
\alias{print.pairfuse}
\alias{summary.pairfuse}
\alias{print.summary.pairfuse}
\title{Estimates and Their Uncertainty}
\description{The coefficients of the clusters, refitted without the penalty, and those that all units share.}
\usage{
\method{coef}{pairfuse}(object, which = c("varying", "shared"), ...)
\method{vcov}{pairfuse}(object, ...)
\method{confint}{pairfuse}(object, parm, level = 0.95, ...)
\method{nobs}{pairfuse}(object, ...)
\method{summary}{pairfuse}(object, ...)
\method{print}{pairfuse}(x, digits = max(3L, getOption("digits") - 3L), ...)
\method{print}{summary.pairfuse}(x, digits = max(3L, getOption("digits") - 3L), ...)
}
\arguments{
  \item{object, x}{a result of \code{\link{pairfuse}}, or its summary.}
  \item{which}{the coefficients of the clusters, or the shared ones.}
  \item{parm}{estimates by position, by a name such as \code{"cluster2:dose"}, or by term. The default is all.}
  \item{level}{the level of confidence.}
  \item{digits}{the number of significant digits.}
  \item{\dots}{not used.}
}
\details{
The covariance is a sandwich over the units, so it allows for any variance, and for any correlation within a unit.
After the default search for a regression or for counts, it also allows for the doubt about who belongs where. It
never allows for doubt about the number of clusters.

Intervals and p-values carry a correction for few units and use Student's distribution, so they are wider than the
covariance alone implies. An estimate that the data do not determine is \code{NA}.
}
\value{
\code{coef} gives a matrix with a row for each cluster, or a vector of the shared coefficients. \code{vcov} and
\code{confint} have a row for each estimate: cluster by cluster, and then the shared ones. \code{nobs} is the number
of rows that were fitted.
}
\examples{
fit <- pairfuse(weight ~ Time, ChickWeight, unit = "Chick", groups = "Diet")
coef(fit)
confint(fit, "Time", level = 0.9)
}
