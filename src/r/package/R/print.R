# How a fit and its summary are shown.

most_clusters_shown <- 12
most_terms_shown <- 20

counted <- function(count, noun) paste(format(count, big.mark = ","), paste0(noun, if (count != 1) "s"))

print_heading <- function(call, model, sizes, converged) {
  if (!is.null(call)) {
    lines <- deparse(call, nlines = 6)
    cat("Call:", lines, "", sep = "\n")
  }
  shown <- c(utils::head(sizes, most_clusters_shown), if (length(sizes) > most_clusters_shown) "...")
  cat(
    "Model ", model, ": ", counted(sum(sizes), "unit"), " in ", counted(length(sizes), "cluster"),
    if (length(sizes) > 1) paste0(", of sizes ", toString(shown)), ".\n",
    sep = ""
  )
  if (!converged) cat("The fit did NOT CONVERGE.\n")
}

print_rest <- function(count, most, noun) if (count > most) cat("... and ", counted(count - most, noun), "\n", sep = "")

print.pairfuse <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_heading(x$call, x$model, cluster_sizes(x), x$converged)
  estimates <- stats::coef(x)
  cat("\n", coefficients_title(x$model, x$details$reference), ":\n", sep = "")
  print(utils::head(estimates, c(most_clusters_shown, most_terms_shown)), digits = digits)
  print_rest(nrow(estimates), most_clusters_shown, "more cluster")
  print_rest(ncol(estimates), most_terms_shown, "more term")
  if (nrow(x$shared) > 0) {
    cat("\nShared coefficients:\n")
    print(stats::coef(x, "shared"), digits = digits)
  }
  invisible(x)
}

coefficients_title <- function(model, reference) {
  switch(model,
    means = "Means",
    multinomial = paste("Log-odds against", encodeString(reference, quote = "'")),
    "Coefficients"
  )
}

summary.pairfuse <- function(object, ...) {
  # The library's tables, which are indented, and its line on the clusters' sizes are shown in R's own way.
  lines <- strsplit(core(C_text, object$handle), "\n", fixed = TRUE)[[1]]
  remarks <- reworded(grep("^( |$|Found |Refitted )", lines, value = TRUE, invert = TRUE), object$wording)
  own <- list(call = object$call, sizes = cluster_sizes(object), coefficients = all_estimates(object))
  kept <- object[c("model", "converged", "membership", "candidates", "segments", "bootstrap")]
  structure(c(own, kept, list(remarks = remarks)), class = "summary.pairfuse")
}

print_estimates <- function(title, estimates, digits, labels = estimates$term) {
  if (nrow(estimates) == 0) {
    return(invisible())
  }
  table <- as.matrix(estimates[c("estimate", "std_error", "lower", "upper", "p_value")])
  flags <- ifelse(estimates$flags == "", "", paste0(" (", estimates$flags, ")"))
  dimnames(table) <- list(paste0(labels, flags), c("Estimate", "Std. Error", "2.5 %", "97.5 %", "p-value"))
  cat("\n", title, ":\n", sep = "")
  stats::printCoefmat(table, digits, signif.stars = FALSE, cs.ind = 1:4, tst.ind = NULL, has.Pvalue = TRUE)
}

print_rows <- function(title, table, digits) {
  if (nrow(table) == 0) {
    return(invisible())
  }
  cat("\n", title, ":\n", sep = "")
  print(utils::head(table, most_clusters_shown), digits = digits, row.names = FALSE)
  print_rest(nrow(table), most_clusters_shown, "more row")
}

# The best model for each number of clusters.
print_candidates <- function(tried) {
  if (nrow(tried) == 0) {
    return(invisible())
  }
  tried <- tried[order(!tried$chosen, tried$criterion), ]
  tried <- utils::head(tried[!duplicated(tried$clusters), ], most_clusters_shown)
  tried <- tried[order(tried$clusters), ]
  lines <- paste(
    c(" ", ifelse(tried$chosen, "*", " ")), format(c("clusters", tried$clusters), justify = "right"),
    format(c("criterion", sprintf("%.1f", tried$criterion)), justify = "right"), "", c("model", tried$model)
  )
  cat("", "Models tried (lower is better):", lines, sep = "\n")
}

print.summary.pairfuse <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_heading(x$call, x$model, x$sizes, x$converged)
  estimates <- x$coefficients
  for (k in seq_len(min(length(x$sizes), most_clusters_shown))) {
    title <- sprintf("Cluster %d, of %s", k, counted(x$sizes[[k]], "unit"))
    print_estimates(title, estimates[estimates$cluster %in% k, ], digits)
  }
  print_rest(length(x$sizes), most_clusters_shown, "more cluster")
  print_estimates("Shared by all units", estimates[is.na(estimates$cluster), ], digits)
  print_estimates("Membership, as log-odds against cluster 1", x$membership, digits, estimate_names(x$membership))
  if (nrow(x$segments) > 1) print_rows("Segments", x$segments, digits)
  print_rows("Stability in the bootstrap", x$bootstrap, digits)
  print_candidates(x$candidates)
  cat("", strwrap(x$remarks, exdent = 2), sep = "\n")
  invisible(x)
}
