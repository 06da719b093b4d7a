\name{pairfuse_options}
\alias{pairfuse_options}
\title{The Options of a Fit}
\description{
Lists what \code{\link{pairfuse}} takes by name. These are the options of the program \command{pairfuse fit}, with
underscores or dots for its dashes. A switch takes \code{TRUE} or \code{FALSE}, and a list takes a vector.
}
\usage{pairfuse_options()}
\value{A data frame with each \code{option}, its \code{group}, its \code{default} if that is fixed, and a line of
\code{help}.}
\examples{
subset(pairfuse_options(), group == "Penalty and selection", c(option, help))
}
