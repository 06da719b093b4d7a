# Coefficients, their covariance and their intervals.

coef.pairfuse <- function(object, which = c("varying", "shared"), ...) {
  if (match.arg(which) == "shared") {
    return(stats::setNames(object$shared$estimate, object$shared$term))
  }
  terms <- object$details$terms
  clusters <- seq_along(cluster_sizes(object))
  estimates <- as.matrix(object$units[match(clusters, object$units$cluster), 2 + seq_along(terms), drop = FALSE])
  dimnames(estimates) <- list(cluster = clusters, term = terms)
  estimates
}

# Cluster by cluster, and then the shared terms, whose cluster is NA.
all_estimates <- function(fit) {
  columns <- c("cluster", "term", "estimate", "std_error", "lower", "upper", "p_value", "flags", "df")
  shared <- fit$shared
  shared$cluster <- rep(NA_integer_, nrow(shared))
  rbind(fit$clusters[columns], shared[columns])
}

estimate_names <- function(estimates) {
  ifelse(is.na(estimates$cluster), estimates$term, paste0("cluster", estimates$cluster, ":", estimates$term))
}

vcov.pairfuse <- function(object, ...) {
  covariance <- core(C_covariance, object$handle)
  if (length(covariance) == 0) {
    fail("this fit keeps no covariance: it has too many estimates, or was not refitted; `fit$clusters` has the errors")
  }
  names <- estimate_names(all_estimates(object))
  dimnames(covariance) <- list(names, names)
  covariance
}

confint.pairfuse <- function(object, parm, level = 0.95, ...) {
  estimates <- all_estimates(object)
  names <- estimate_names(estimates)
  rows <- seq_along(names)
  if (!missing(parm)) {
    rows <- unlist(lapply(parm, function(one) {
      found <- if (is.numeric(one)) intersect(rows, one) else which(names == one | estimates$term == one)
      if (length(found) == 0) fail("`parm`: the fit has no estimate '", one, "'")
      found
    }))
  }
  intervals <- intervals_at(estimates[rows, ], level)
  dimnames(intervals) <- list(names[rows], paste(format(50 + c(-50, 50) * level, trim = TRUE, digits = 3), "%"))
  intervals
}

intervals_at <- function(estimates, level) {
  if (!is.numeric(level) || length(level) != 1 || !isTRUE(level > 0 && level < 1)) {
    fail("the level of confidence must be one number between 0 and 1")
  }
  # The intervals carry a correction for few units that the standard errors lack.
  widening <- stats::qt((1 + level) / 2, estimates$df) / stats::qt(0.975, estimates$df)
  margin <- widening * (estimates$upper - estimates$lower) / 2
  cbind(estimates$estimate - margin, estimates$estimate + margin)
}
