\name{clusters}
\alias{clusters}
\alias{clusters.pairfuse}
\alias{memberships}
\title{The Cluster of Each Unit}
\description{
\code{clusters} gives the chosen partition, or another one from the same path without fitting again.
\code{memberships} gives each unit's probability of every cluster, where the selection has a model for them.
}
\usage{
clusters(object, ...)
\method{clusters}{pairfuse}(object, k = NULL, lambda = NULL, min_cluster_size = NULL, ...)
memberships(fit)
}
\arguments{
  \item{object, fit}{a result of \code{\link{pairfuse}}.}
  \item{k}{cut the fusion tree into this many clusters. The cut is not refined, so it need not be the partition
    that the option \code{clusters} of a fit would find.}
  \item{lambda}{take the penalised fit at this value of \code{fit$path$lambda}.}
  \item{min_cluster_size}{in a cut, smaller branches are outliers, and join a cluster.}
  \item{\dots}{not used.}
}
\value{
Integers from 1, named by the units in the order of their first rows; or a matrix with a row for each unit. For the
cluster of each \emph{row}, use \code{predict(fit, type = "cluster")}.
}
\examples{
fit <- pairfuse(faithful)
table(chosen = clusters(fit), cut = clusters(fit, k = 3))
}
