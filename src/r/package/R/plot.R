plot.pairfuse <- function(x, type = NULL, ...) {
  if (is.null(type)) type <- usual_plot(x)
  type <- match.arg(type, c("coefficients", "points", "map", "series", "criterion"))
  switch(type,
    coefficients = plot_coefficients(x, ...),
    criterion = plot_criterion(x, ...),
    points = plot_rows(x, principal_plane(data_columns(x, x$layout$outcomes, type)), ...),
    map = plot_rows(x, data_columns(x, x$layout$coordinates, type), ...),
    series = plot_rows(x, series_of(x), ...)
  )
  invisible(x)
}

usual_plot <- function(fit) {
  has_numbers <- function(columns) length(columns) > 0 && !is.null(numeric_columns(fit, columns))
  if (nrow(fit$segments) > 0 && has_numbers(fit$layout$outcomes)) {
    "series"
  } else if (length(fit$layout$coordinates) == 2 && has_numbers(fit$layout$coordinates)) {
    "map"
  } else if (fit$model == "means" && has_numbers(fit$layout$outcomes)) {
    "points"
  } else {
    "coefficients"
  }
}

numeric_columns <- function(fit, columns) {
  if (all(columns %in% names(fit$data)) && all(vapply(fit$data[columns], is.numeric, NA))) fit$data[columns]
}

data_columns <- function(fit, columns, type) {
  values <- numeric_columns(fit, columns)
  if (length(values) == 0) fail("this fit lacks the columns of numbers that `type = \"", type, "\"` draws")
  values
}

by_row <- function(values) data.frame(row = seq_len(nrow(values)), values[1], check.names = FALSE)

# Two columns as they are, or the first two principal components of more.
principal_plane <- function(values) {
  if (ncol(values) <= 2) {
    return(if (ncol(values) == 1) by_row(values) else values)
  }
  centred <- scale(as.matrix(values), scale = FALSE)
  centred[is.na(centred)] <- 0
  stats::setNames(as.data.frame(stats::prcomp(centred, rank. = 2)$x), paste("principal component", 1:2))
}

series_of <- function(fit) {
  series <- by_row(data_columns(fit, fit$layout$outcomes[[1]], "series"))
  time <- if (length(fit$layout$time) == 1) fit$data[[fit$layout$time]]
  if (is.numeric(time) || is_date(time)) series <- cbind(data.frame(time = time), series[2])
  series
}

cluster_colours <- function(fit) grDevices::hcl.colors(length(cluster_sizes(fit)), "Dark 3")

# The caller's graphical parameters replace the usual ones.
draw <- function(usual, ...) do.call(graphics::plot, utils::modifyList(usual, list(...)), quote = TRUE)

plot_rows <- function(fit, plane, ...) {
  if (ncol(plane) == 1) plane <- by_row(plane)
  colours <- cluster_colours(fit)
  own <- if (length(fit$layout$unit) == 0) fit$units else own_predictions(fit)
  draw(list(
    x = plane[[1]], y = plane[[2]], xlab = names(plane)[[1]], ylab = names(plane)[[2]],
    col = colours[own$cluster], pch = 20
  ), ...)
  if (length(colours) %in% 2:most_clusters_shown) {
    graphics::legend(
      "bottom",
      legend = seq_along(colours), col = colours, pch = 20, horiz = TRUE, bty = "n", inset = c(0, 1), xpd = TRUE
    )
  }
}

# A panel for each term, with each cluster's estimate and 95% interval.
plot_coefficients <- function(fit, ...) {
  most_panels <- 9
  coefficients <- stats::coef(fit)
  terms <- utils::head(colnames(coefficients), most_panels)
  if (length(terms) > 1) {
    before <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(terms))), mar = c(4, 4, 1, 1))
    on.exit(graphics::par(before))
  }
  colours <- cluster_colours(fit)
  for (term in terms) {
    rows <- fit$clusters[fit$clusters$term == term, ]
    values <- coefficients[, term]
    # An unbounded estimate is only where the fit stopped.
    values[rows$cluster[rows$flags != ""]] <- NA
    heights <- c(values, rows$lower, rows$upper)
    draw(list(
      x = seq_along(values), y = values, xlim = c(0.5, length(values) + 0.5), xaxt = "n", xlab = "cluster", ylab = term,
      ylim = if (any(is.finite(heights))) range(heights, finite = TRUE) else c(-1, 1), col = colours, pch = 19
    ), ...)
    graphics::axis(1, unique(round(pretty(seq_along(values), min(length(values), 8)))))
    graphics::abline(h = 0, col = "grey", lty = 2)
    graphics::segments(rows$cluster, rows$lower, y1 = rows$upper, col = colours[rows$cluster], lwd = 2)
  }
}

plot_criterion <- function(fit, ...) {
  tried <- fit$candidates
  if (nrow(tried) == 0) fail("this fit compared no models, so it has no criterion to draw")
  best <- tapply(tried$criterion, tried$clusters, min)
  draw(list(
    x = as.numeric(names(best)), y = as.vector(best), type = "b", xlab = "clusters",
    ylab = paste(c(fit$details$selected$criterion, "(lower is better)"), collapse = " ")
  ), ...)
  graphics::points(tried$clusters[tried$chosen], tried$criterion[tried$chosen], pch = 19)
}
