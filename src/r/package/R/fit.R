# The object that a fit returns, its parts, and its files.

new_fit <- function(handle, wording = default_wording()) {
  layout <- core(C_encoder, handle)
  details <- simplified(core(C_summary, handle))
  details$notes <- reworded(as.character(details$notes), wording)
  tables <- c("units", "clusters", "shared", "contrasts", "membership", "candidates", "segments", "bootstrap", "path")
  fit <- lapply(stats::setNames(nm = tables), function(name) from_one(core(C_table, handle, name), name, layout))
  fit$candidates$chosen <- fit$candidates$chosen == 1
  structure(
    c(fit, list(
      model = layout$model, converged = details$status == "converged", details = details,
      layout = layout, wording = wording["options"], handle = handle
    )),
    class = "pairfuse"
  )
}

# Lists of single values become vectors.
simplified <- function(json) {
  if (!is.list(json)) {
    return(json)
  }
  are_values <- is.null(names(json)) && length(json) > 0 && all(vapply(json, is.atomic, NA) & lengths(json) == 1)
  if (are_values) unlist(json) else lapply(json, simplified)
}

units_are_rows <- function(layout) length(layout$unit) == 0 || identical(layout$unit, row_column)

# A table of the library's as a data frame in which clusters, and units that are rows, count from 1.
from_one <- function(columns, table, layout) {
  counted <- c(
    "cluster",
    if (table == "contrasts") c("first", "second"),
    if (units_are_rows(layout)) c("unit", if (table == "segments") c("first", "last", "earliest_first", "latest_first"))
  )
  for (name in intersect(counted, names(columns))) columns[[name]] <- as.integer(columns[[name]]) + 1L
  list2DF(columns)
}

clusters <- function(object, ...) UseMethod("clusters")

clusters.pairfuse <- function(object, k = NULL, lambda = NULL, min_cluster_size = NULL, ...) {
  chkDots(...)
  units <- object$units
  if (!is.null(k) || !is.null(lambda) || !is.null(min_cluster_size)) {
    cut <- core(
      C_cut, object$handle, one_number(k, "k", TRUE), one_number(min_cluster_size, "min_cluster_size", TRUE),
      one_number(lambda, "lambda", FALSE),
      wording = list(options = c(clusters = "k"))
    )
    units <- from_one(cut, "units", object$layout)
  }
  names <- units$unit
  if (units_are_rows(object$layout) && !is.null(object$data)) {
    names <- row.names(object$data)[if (is.null(object$rows)) names else match(names, object$rows)]
    names[is.na(names)] <- units$unit[is.na(names)]
  }
  stats::setNames(units$cluster, names)
}

one_number <- function(value, argument, is_count) {
  if (is.null(value)) {
    return(NULL)
  }
  is_valid <- is.numeric(value) && length(value) == 1 && is.finite(value) &&
    (!is_count || (value %% 1 == 0 && value >= 1 && value <= .Machine$integer.max))
  if (!is_valid) fail("`", argument, "` must be one ", if (is_count) "whole number from 1" else "number")
  as.double(value)
}

cluster_sizes <- function(fit) tabulate(fit$units$cluster)

memberships <- function(fit) {
  probabilities <- core(C_matrix, handle_of(fit), "selected/memberships")
  if (length(probabilities) == 0) fail("this fit's selection gives no probabilities for all clusters")
  dimnames(probabilities) <- list(unit = names(clusters(fit)), cluster = seq_len(ncol(probabilities)))
  probabilities
}

nobs.pairfuse <- function(object, ...) if (is.null(object$data)) NA_integer_ else nrow(object$data)

handle_of <- function(fit) {
  if (!inherits(fit, "pairfuse")) fail("`fit` must be a result of pairfuse()")
  fit$handle
}

one_path <- function(path, argument) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) fail("`", argument, "` must be one string")
  path.expand(path)
}

save_pairfuse <- function(fit, dir, force = FALSE) {
  wording <- list(options = c(out = "dir"))
  core(C_save, handle_of(fit), one_path(dir, "dir"), isTRUE(force), wording = wording)
  explain_numbering(fit, "the saved files")
  invisible(dir)
}

load_pairfuse <- function(dir) {
  fit <- new_fit(core(C_load, one_path(dir, "dir")))
  fit$recipes <- recipes_from_names(unlist(fit$layout[c("required", "response", "optional", "outcomes")]))
  explain_numbering(fit, "the folder's files")
  fit
}

report <- function(fit, file = tempfile("report", fileext = ".html"), browse = interactive()) {
  page <- core(C_report, handle_of(fit))
  if (page == "") fail("this fit has no report, since it selected nothing")
  writeLines(page, one_path(file, "file"), sep = "", useBytes = TRUE)
  if (is.null(fit$call)) explain_numbering(fit, "a loaded fit's report")
  if (browse) utils::browseURL(normalizePath(file))
  invisible(file)
}
