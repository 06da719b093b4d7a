\name{plot.pairfuse}
\alias{plot.pairfuse}
\alias{report}
\title{Draw a Fit}
\description{\code{plot} draws with base graphics. \code{report} writes the program's report, a page with more
figures. Its clusters count from 1, except in the report of a fit that was loaded from a folder.}
\usage{
\method{plot}{pairfuse}(x, type = NULL, ...)
report(fit, file = tempfile("report", fileext = ".html"), browse = interactive())
}
\arguments{
  \item{x, fit}{a result of \code{\link{pairfuse}}.}
  \item{type}{\code{"coefficients"} draws the first nine terms by cluster, with 95\% intervals. \code{"points"},
    \code{"map"} and \code{"series"} colour the rows by cluster: on their first two principal components, at their
    coordinates, or along the chain. \code{"criterion"} draws the best score for each number of clusters. The
    default suits the fit.}
  \item{\dots}{graphical parameters for \code{\link{plot.default}}.}
  \item{file}{where the page goes.}
  \item{browse}{whether to open it.}
}
\value{The fit or the file's name, invisibly.}
\examples{
fit <- pairfuse(iris[1:4])
plot(fit)
plot(fit, "coefficients")
}
