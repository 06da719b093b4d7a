pairfuse <- function(formula, data, family, ..., weights, offset, subset, na.action, graph = NULL, quiet = FALSE) {
  call <- match.call()
  caller <- parent.frame()
  inputs <- formula_and_data(if (!missing(formula)) formula, if (!missing(data)) data)
  formula <- inputs$formula
  space <- new_workspace(as_frame(inputs$data, "data"))
  # As for glm(), these three are looked for in the data, and then beside the formula.
  env <- if (is.null(formula)) caller else environment(formula)

  options <- named_options(space, ...)
  wording <- caller_wording(...names(), !is.null(formula))
  if (!missing(family)) options <- combined(options, list(model = model_of_family(family)), "`family`")
  if (!missing(weights)) options$weights <- column_named_by(space, substitute(weights), env)
  offset <- if (!missing(offset)) expression_named_by(space, substitute(offset), env)
  options <- with_formulas(space, options, formula, if (!is.null(offset)) list(list(offset, env)))
  if (is.matrix(inputs$data) && !any(names(options) %in% column_roles())) options$columns <- names(space$frame)
  if (stats::is.ts(inputs$data) && is.null(options[["time"]])) {
    options$time <- add_values(space, ".time", as.vector(stats::time(inputs$data)))
  }

  rows <- choose_rows(
    space$frame, options, wording,
    subset = if (!missing(subset)) value_of(space, substitute(subset), env),
    na.action = if (!missing(na.action)) na.action else if (has_response(options)) getOption("na.action")
  )
  wording$rows <- rows$given
  handle <- fit_rows(space$frame, rows$given, options, graph, quiet, wording)

  fit <- new_fit(handle, wording)
  fit$call <- call
  fit$formula <- formula
  fit$recipes <- space$recipes
  fit$rows <- rows$used
  fit$data <- take_rows(space$frame, rows$used)
  fit$na.action <- rows$omitted
  if (!is.null(options[["out"]]) && !isTRUE(quiet)) explain_numbering(fit, "the saved files")
  if (!fit$converged) {
    warning("the fit did not converge (", chartr("_", " ", fit$details$status), "); see `fit$path`", call. = FALSE)
  }
  fit
}

# The data may come first, as in a pipe, and then need no formula.
formula_and_data <- function(first, second) {
  if (is.character(first) && length(first) == 1 && grepl("~", first, fixed = TRUE)) {
    first <- stats::as.formula(first, env = parent.frame(2))
  }
  if (is.null(first) && is.null(second)) fail("give a formula or `data`")
  if (is.null(first) || inherits(first, "formula")) {
    return(list(formula = first, data = second))
  }
  if (!is.null(second) && !inherits(second, "formula")) fail("`formula` must be a formula, as in y ~ x")
  list(formula = second, data = first)
}

caller_wording <- function(words, has_formula) {
  wording <- default_wording()
  if (has_formula) wording$options[c("varying", "response")] <- c("a term in the formula", "the response")
  wording$options[option_name(words)] <- words
  wording
}

has_response <- function(options) !is.null(options[["response"]])

# The options in `...`, by the library's names. Those for columns may also be bare names, or the values themselves.
named_options <- function(space, ...) {
  words <- ...names()
  if (length(words) < ...length() || any(is.na(words) | words == "")) {
    fail("every argument after `family` needs a name; see pairfuse_options()")
  }
  names <- option_name(words)
  if (anyDuplicated(names)) fail("`", words[[anyDuplicated(names)]], "` is given twice")
  expressions <- as.list(substitute(list(...)))[-1]
  is_role <- names %in% column_roles()
  options <- list()
  for (k in seq_along(words)) {
    symbol <- if (is_role[[k]] && is.symbol(expressions[[k]])) as.character(expressions[[k]])
    bare <- intersect(symbol, names(space$frame))
    value <- if (length(bare) == 0) ...elt(k) else tryCatch(...elt(k), error = function(error) bare)
    if (length(bare) > 0 && !names_columns(space, value)) value <- bare
    if (is_role[[k]] && holds_values(space, value)) value <- add_values(space, paste0(".", words[[k]]), value)
    options[[names[[k]]]] <- if (inherits(value, "formula") && is_role[[k]]) {
      value
    } else if (!is.null(value)) {
      option_value(value, words[[k]])
    }
  }
  options
}

names_columns <- function(space, value) {
  inherits(value, "formula") || (is.character(value) && all(value %in% names(space$frame)))
}

holds_values <- function(space, value) {
  if (is.null(value) || names_columns(space, value)) {
    return(FALSE)
  }
  !is.character(value) || (length(value) > 1 && identical(NROW(value), nrow(space$frame)))
}

# An expression for `weights` or `offset`, which may also be a column's name as a string. NULL if its value is.
expression_named_by <- function(space, expression, env) {
  value <- value_of(space, expression, env)
  if (is.character(value) && length(value) == 1) {
    return(as.symbol(value))
  }
  if (is.language(expression) || is.null(value)) {
    return(if (!is.null(value)) expression)
  }
  # do.call() passes the values themselves.
  as.symbol(add_values(space, make.unique(c(names(space$frame), ".values"))[[length(space$frame) + 1]], value))
}

column_named_by <- function(space, expression, env) {
  expression <- expression_named_by(space, expression, env)
  if (!is.null(expression)) column_for(space, expression, env)
}

combined <- function(options, more, source) {
  more <- Filter(Negate(is.null), more)
  both <- intersect(names(options), names(more))
  if (length(both) > 0) fail("`", both[[1]], "` is given, but ", source, " says that too; leave one out")
  c(options, more)
}

# Replaces the options that are formulas, and adds those that the main formula stands for.
with_formulas <- function(space, options, formula, offsets) {
  given <- unlist(lapply(options[names(options) %in% column_roles()], function(value) {
    if (is.character(value)) value else all.vars(value)
  }))
  for (role in names(Filter(function(value) inherits(value, "formula"), options))) {
    if (length(options[[role]]) != 2) fail("`", role, "` takes a formula without a left side, as in ~ a + b")
    side <- right_side(space, options[[role]], c(given, all.vars(formula)))
    options[[role]] <- side$terms
    offsets <- c(offsets, side$offsets)
  }
  if (!is.null(formula)) {
    side <- right_side(space, formula, given)
    offsets <- c(offsets, side$offsets)
    options <- with_main_formula(space, options, formula, side)
  }
  if (identical(options[["model"]], "binomial")) options <- weights_as_trials(space, options)
  takes_exposure <- isTRUE(options[["model"]] %in% c("poisson", "negbin")) && is.null(options[["exposure"]])
  c(options, offset_options(space, offsets, takes_exposure))
}

with_main_formula <- function(space, options, formula, side) {
  if (length(formula) == 2) {
    return(combined(options, list(columns = side$terms), "the formula"))
  }
  left <- formula[[2]]
  if (is.null(options[["model"]])) options$model <- default_model(space, left, environment(formula))
  outcome <- response_options(space, left, environment(formula), options$model[[1]])
  if (!is.null(options[["event"]])) outcome$event <- NULL
  if (!side$has_intercept && is.null(options[["intercept"]]) && options$model[[1]] != "cox") options$intercept <- "none"
  combined(options, c(outcome, list(varying = side$terms)), "the formula")
}

fit_rows <- function(frame, rows, options, graph, quiet, wording) {
  unit <- options[["unit"]]
  edges <- NULL
  if (is.character(graph)) {
    options$graph <- path.expand(graph)
  } else if (!is.null(graph)) {
    require_columns(frame, unit, "unit")
    edges <- library_graph(graph, frame, unit, rows)
  }
  if (!is.null(rows) && is.null(options[["drop-unknown-edges"]])) options[["drop-unknown-edges"]] <- TRUE
  if (!is.null(options[["out"]])) options$out <- path.expand(options$out)
  if (is.null(unit) && is.null(options[["category"]]) && (has_response(options) || !is.null(rows))) {
    frame[[row_column]] <- seq_len(nrow(frame)) - 1
    options$unit <- row_column
  }
  show <- progress_display(isTRUE(quiet))
  on.exit(show(NULL))
  table <- library_table(take_rows(frame, rows), "data")
  core(C_fit, as_spelt(options, wording), wording$options, table, edges, show, wording = wording)
}

require_columns <- function(frame, columns, argument) {
  unknown <- setdiff(columns, names(frame))
  if (length(unknown) > 0) fail("data: no column is named '", unknown[[1]], "' (`", argument, "`)")
}
