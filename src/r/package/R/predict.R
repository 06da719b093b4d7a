predict.pairfuse <- function(object, newdata = NULL, type = NULL, graph = NULL, drop_unknown_edges = FALSE, ...) {
  chkDots(...)
  usual <- if (object$layout$is_regression) "response" else "cluster"
  type <- match.arg(if (is.null(type)) usual else type, c("response", "link", "cluster", "probability", "all"))
  edges <- if (!is.null(graph)) edges_of(graph, are_rows = FALSE)
  if (!is.null(edges$names)) edges <- with_text_names(edges)
  table <- if (is.null(newdata)) {
    own_predictions(object)
  } else {
    predictions(object, new_frame(object, newdata), edges, isTRUE(drop_unknown_edges))
  }
  if (type == "all") {
    return(table)
  }
  values <- switch(type,
    response = fitted_values(object, table),
    link = link_values(object, fitted_values(object, table)),
    stats::setNames(table[[type]], row.names(table))
  )
  if (is.null(newdata)) stats::napredict(object$na.action, values) else values
}

fitted.pairfuse <- function(object, ...) stats::predict(object, type = "response")

residuals.pairfuse <- function(object, ...) {
  means <- stats::fitted(object)
  outcome <- object$data[object$layout$response]
  if (object$model == "cox" || length(outcome) != 1 || !(is.numeric(outcome[[1]]) || is.logical(outcome[[1]]))) {
    fail("residuals are only for a response of plain numbers, without trials or a status")
  }
  stats::naresid(object$na.action, outcome[[1]]) - means
}

fitted_values <- function(fit, table) {
  if (fit$layout$is_regression) {
    return(stats::setNames(table$fitted, row.names(table)))
  }
  values <- as.matrix(table[startsWith(names(table), "fitted_")], rownames.force = TRUE)
  colnames(values) <- sub("^fitted_", "", colnames(values))
  values
}

link_values <- function(fit, means) {
  switch(fit$model,
    binomial = stats::qlogis(means),
    poisson = ,
    negbin = ,
    cox = log(means),
    multinomial = log(means[, colnames(means) != fit$details$reference, drop = FALSE] / means[, fit$details$reference]),
    means
  )
}

# New data with the columns that the fit computed.
new_frame <- function(fit, newdata) {
  space <- new_workspace(as_frame(newdata, "newdata"))
  layout <- fit$layout
  if (is.matrix(newdata) && is.null(colnames(newdata)) && ncol(newdata) == length(layout$outcomes)) {
    names(space$frame) <- layout$outcomes
  }
  given <- names(space$frame)
  for (name in names(fit$recipes)) {
    recipe <- fit$recipes[[name]]
    is_given <- all(recipe$columns %in% given)
    is_computable <- all(all.vars(recipe$expression) %in% c(given, "pi"))
    # In a loaded fit, a name such as a-b may be a column's own. In any other, a covariate may use a constant from
    # beside the formula, but an outcome must not be taken from there.
    is_due <- if (is.null(fit$call)) {
      is_computable && !is_given
    } else {
      is_computable || (!is_given && any(recipe$columns %in% layout$required))
    }
    if (is_due) add_values(space, name, value_of(space, recipe$expression, recipe$env))
  }
  # Without its trials or its status, a response says nothing.
  if (!all(layout$response %in% names(space$frame))) space$frame[layout$response[[1]]] <- NULL
  space$frame[names(space$frame) != row_column]
}

# A row for each of the frame's, which is NA where that lacks its unit.
predictions <- function(fit, frame, edges = NULL, drop_unknown_edges = FALSE) {
  keys <- frame[intersect(fit$layout$unit, names(frame))]
  rows <- if (anyNA(keys)) which(stats::complete.cases(keys))
  wording <- c(fit$wording, list(rows = rows))
  columns <- core(
    C_predict, fit$handle, library_table(take_rows(frame, rows), "newdata"), edges, drop_unknown_edges,
    wording = wording
  )
  if (is.integer(columns$unit) && !is.null(rows)) columns$unit <- rows - 1L
  table <- from_one(columns, "predictions", if (is.integer(columns$unit)) list() else fit$layout)
  if (!is.null(rows)) table <- table[match(seq_len(nrow(frame)), rows), , drop = FALSE]
  row.names(table) <- attr(frame, "row.names")
  table
}

own_predictions <- function(fit) {
  frame <- fit$data
  if (is.null(frame)) fail("a fit that was loaded from a folder has no data of its own; give `newdata`")
  if (identical(fit$layout$unit, row_column)) {
    frame[[row_column]] <- (if (is.null(fit$rows)) seq_len(nrow(frame)) else fit$rows) - 1
  }
  table <- predictions(fit, frame)
  # Without names, the library cannot know that these points are its own.
  if (length(fit$layout$unit) == 0) {
    table[c("cluster", "probability", "source")] <- list(fit$units$cluster, fit$units$probability, "known")
  }
  table
}
