# Methods for broom, which are registered when the package generics is loaded.

as_tibble <- function(columns) {
  structure(columns, class = c("tbl_df", "tbl", "data.frame"), row.names = .set_row_names(NROW(columns[[1]])))
}

tidy.pairfuse <- function(x, component = c("estimates", "contrasts", "membership"), conf.int = FALSE,
                          conf.level = 0.95, exponentiate = FALSE, ...) {
  component <- match.arg(component)
  estimates <- if (component == "estimates") all_estimates(x) else x[[component]]
  scale <- if (exponentiate) exp else identity
  table <- c(
    estimates[intersect(c("cluster", "first", "second", "term"), names(estimates))],
    list(estimate = scale(estimates$estimate), std.error = estimates$std_error, p.value = estimates$p_value)
  )
  if (conf.int) {
    intervals <- scale(intervals_at(estimates, conf.level))
    table[c("conf.low", "conf.high")] <- list(intervals[, 1], intervals[, 2])
  }
  as_tibble(table)
}

glance.pairfuse <- function(x, ...) {
  selected <- function(name, absent) if (is.null(x$details$selected[[name]])) absent else x$details$selected[[name]]
  as_tibble(list(
    model = x$model,
    clusters = length(cluster_sizes(x)),
    units = nrow(x$units),
    nobs = stats::nobs(x),
    criterion = selected("criterion", NA_character_),
    BIC = selected("bic", NA_real_),
    silhouette = selected("silhouette", NA_real_),
    correlation = selected("correlation", NA_real_),
    dispersion = selected("dispersion", NA_real_),
    scale = selected("scale", NA_real_),
    converged = x$converged
  ))
}

augment.pairfuse <- function(x, data = NULL, newdata = NULL, ...) {
  table <- stats::predict(x, newdata, type = "all")
  rows <- as_frame(if (!is.null(newdata)) newdata else if (!is.null(data)) data else x$data, "data")
  if (nrow(rows) != nrow(table)) {
    # The fit left some rows of these data out.
    if (is.null(x$rows) || nrow(rows) < max(x$rows)) {
      fail("`data` must be the data of the fit; give others as `newdata`")
    }
    table <- table[match(seq_len(nrow(rows)), x$rows), , drop = FALSE]
  }
  added <- table[!names(table) %in% c("unit", "source")]
  added$cluster <- factor(added$cluster, seq_along(cluster_sizes(x)))
  names(added) <- paste0(".", names(added))
  as_tibble(c(as.list(rows)[!names(rows) %in% names(added)], added))
}
