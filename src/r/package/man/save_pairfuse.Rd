\name{save_pairfuse}
\alias{save_pairfuse}
\alias{load_pairfuse}
\title{Share a Fit with the Program and with Python}
\description{
Writes or reads the folder of results that the program \command{pairfuse} writes. In its files, clusters and row
numbers count from 0, and both functions say so in a message.
}
\usage{
save_pairfuse(fit, dir, force = FALSE)
load_pairfuse(dir)
}
\arguments{
  \item{fit}{a result of \code{\link{pairfuse}}.}
  \item{dir}{the folder.}
  \item{force}{whether to replace earlier results there.}
}
\details{
The folder holds neither the data nor any R code. Factors, \code{poly}, \code{ns}, interactions and
\code{offset(log(exposure))} are the library's own terms, and predict alike everywhere. Any other expression is known
there as a column of that name, such as \code{log(dose)}. A loaded fit computes such a column again if it is plain
arithmetic; otherwise new data must have it.

To keep the whole of a fit for R alone, use \code{\link{saveRDS}}, with its default \code{version}.
}
\value{The folder's name, invisibly; or the fit.}
\examples{
folder <- tempfile()
save_pairfuse(pairfuse(faithful), folder)
predict(load_pairfuse(folder), data.frame(eruptions = 2, waiting = 50))
unlink(folder, recursive = TRUE)
}
