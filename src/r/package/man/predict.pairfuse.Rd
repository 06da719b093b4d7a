\name{predict.pairfuse}
\alias{predict.pairfuse}
\alias{fitted.pairfuse}
\alias{residuals.pairfuse}
\title{Predict Rows and Place New Units}
\description{
Gives each row a cluster and a fitted value, which is averaged over its unit's likely clusters. A unit of the fit
keeps its cluster. A new one is placed by its outcomes if those are given, or by its neighbours, or else by the
clusters' sizes and its covariates of membership.
}
\usage{
\method{predict}{pairfuse}(object, newdata = NULL, type = NULL, graph = NULL,
        drop_unknown_edges = FALSE, ...)
\method{fitted}{pairfuse}(object, ...)
\method{residuals}{pairfuse}(object, ...)
}
\arguments{
  \item{object}{a result of \code{\link{pairfuse}}.}
  \item{newdata}{rows with the columns of the fit, which may lack the outcome. The default is the fit's own rows.}
  \item{type}{\code{"response"} is the mean per trial, the shares of the categories, or the hazard over the unit's
    baseline; \code{"link"} is the link of that. \code{"cluster"} is the likeliest cluster, and
    \code{"probability"} its probability. \code{"all"} gives a data frame. The default is \code{"response"} for a
    regression, unlike that of \code{\link{glm}}, and \code{"cluster"} otherwise.}
  \item{graph}{edges from new units to fitted ones, by their names, in a form that \code{\link{pairfuse}} takes.}
  \item{drop_unknown_edges}{whether to leave out edges to units that are neither.}
  \item{\dots}{not used.}
}
\value{
A value for each row. A row that lacks a covariate has \code{NA} as its fitted value, and one that lacks its unit has
\code{NA} throughout. A residual is the response less its fitted value. The fitted values of points and of counts
are a matrix. With \code{type = "all"}, the column \code{source} says what placed the unit: \code{known},
\code{neighbours}, \code{data} or \code{prior}.
}
\examples{
fit <- pairfuse(log(weight) ~ poly(Time, 2), ChickWeight, unit = "Chick", clusters = 3)
predict(fit, data.frame(Chick = c("7", "new"), Time = 15), type = "all")
}
