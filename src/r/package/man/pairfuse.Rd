\name{pairfuse}
\alias{pairfuse}
\title{Find Which Units Behave Alike}
\description{
Gives each unit coefficients of its own, fuses those of similar units, chooses a partition, and refits its
clusters with intervals. The units may be the subjects of a panel, places with counts, points, or the areas of a map.
}
\usage{
pairfuse(formula, data, family, ..., weights, offset, subset, na.action,
         graph = NULL, quiet = FALSE)
}
\arguments{
  \item{formula}{the response, and the terms whose coefficients may differ between units. Without a left side, the
    columns of points or of counts. The data may stand here instead, and their numeric columns are then fitted.}
  \item{data}{a data frame, a matrix, a vector or a time series. A panel has a row for each observation.}
  \item{family}{\code{gaussian}, \code{binomial} or \code{poisson} with its usual link, as a function, an object or
    a name; or one of \code{"negbin"}, \code{"huber"}, \code{"cox"}, \code{"multinomial"} and \code{"means"}. The
    default is \code{"cox"} for a \code{Surv} response, \code{gaussian} for any other, and \code{"means"} for none.}
  \item{\dots}{further options by name; see below.}
  \item{weights, offset}{expressions in the data, as for \code{\link{glm}}, or the name of a column. Weights are
    relative, and not frequencies. Whole weights of binomial proportions are their numbers of trials.}
  \item{subset}{the rows to fit.}
  \item{na.action}{what to do with incomplete rows. A regression follows \code{getOption("na.action")}. By default,
    points keep such rows, and are placed by the values that they have.}
  \item{graph}{which units are compared; see below. The default joins each unit to the ten that are most like it.}
  \item{quiet}{whether to hide the progress of a long fit.}
}
\section{Options}{
\code{\link{pairfuse_options}} lists them all. These are the usual ones.
\describe{
  \item{\code{unit}, \code{time}}{the columns that name a unit and order its rows. Without \code{unit}, each row is
    one.}
  \item{\code{shared}}{a formula such as \code{~ age + sex}: terms with one coefficient for all units.}
  \item{\code{membership}}{a formula of a unit's covariates that predict its cluster.}
  \item{\code{intercept}}{\code{"varying"}, \code{"shared"}, \code{"none"}, or \code{"unit"} for fixed effects,
    which take no part in the grouping.}
  \item{\code{correlation}}{\code{"independence"}, \code{"exchangeable"} or \code{"ar1"}, between a unit's rows.}
  \item{\code{category}, \code{count}}{the columns of a long table of multinomial counts.}
  \item{\code{coordinates}}{the columns on which the graph is built.}
  \item{\code{clusters}}{the number of clusters, if it is not to be chosen.}
  \item{\code{groups}}{a known partition to refit.}
  \item{\code{threads}, \code{seed}}{the number of cores to use, and the seed of the search. \code{set.seed} has no
    effect on a fit.}
}
An option for columns takes their names, a formula without a left side, a bare name, or the values themselves.
}
\section{Formulas}{
Terms are read as by \code{\link{glm}}, with \code{*}, \code{:}, \code{.}, \code{0 +}, \code{I()}, \code{offset()}
and any other function. A response may be \code{cbind(successes, failures)}, a factor whose first level is the
failure, or \code{Surv(time, status)}. \code{spline(x, df)} is \code{splines::ns(x, df)}.

Every factor, even an ordered one, has a dummy for each level but its first, which is named like \code{sex=male}.
The first level of a character column is the first in the order of Unicode, whatever the locale. The bases of
\code{poly} and \code{ns} are made from the rows that are fitted.
}
\section{Graphs}{
\code{graph} may be one of these.
\itemize{
  \item A string: \code{"knn:K"}, \code{"complete"}, \code{"chain"} for change points, \code{"grid:H,W"} for an
    image row by row, or the name of a file of edges.
  \item A neighbour list (\code{nb}) or weights list (\code{listw}) of the package \pkg{spdep}, or a square matrix,
    dense or sparse. Its nodes are matched to the units by name if its region ids or row names are their names.
    Otherwise they are the units in the order in which they first appear in \code{data}.
  \item A data frame with the two ends of each edge, and perhaps its weight. The ends are the units' names or,
    without \code{unit}, row numbers or row names.
}
}
\value{
An object of class \code{"pairfuse"}: a list with these parts among others. Clusters count from 1.
  \item{units}{a data frame with each unit's cluster, coefficients, flags and probability.}
  \item{clusters, shared, contrasts, membership}{data frames of estimates with errors, intervals and p-values.}
  \item{candidates}{the models that were tried, with their criterion.}
  \item{segments, bootstrap, path}{the segments of a chain, the clusters' stability, and the penalised fits.}
  \item{converged}{whether every fit met the tolerance. If not, there is a warning.}
  \item{details}{the program's \file{summary.json}, as a list.}

An interrupt stops a fit. Errors have the class \code{"pairfuse_error"}, and also \code{"pairfuse_input_error"} if
the data or the options are at fault.
}
\seealso{
\code{\link{clusters}}, \code{\link{coef.pairfuse}}, \code{\link{predict.pairfuse}}, \code{\link{plot.pairfuse}},
\code{\link{tidy.pairfuse}}, \code{\link{save_pairfuse}}, and \code{vignette("pairfuse")}.
}
\examples{
# 60 units, on whom a dose has one of two effects
set.seed(1)
panel <- data.frame(id = rep(1:60, each = 10), dose = rnorm(600), age = rnorm(600))
panel$y <- ifelse(panel$id <= 20, -1, 1) * panel$dose + 0.5 * panel$age + rnorm(600)
fit <- pairfuse(y ~ dose, panel, unit = "id", shared = ~ age)
summary(fit)

# Points, and the breaks in a series
table(clusters(pairfuse(iris[1:4])), iris$Species)
pairfuse(Nile, graph = "chain")$segments
}
