# Formulas as the library's options. What the library has a term for is left to it, so that a saved fit predicts
# alike everywhere. R computes the rest as columns.

# The name of the function that a call calls, without its package.
called <- function(expression) {
  if (!is.call(expression)) {
    return("")
  }
  head <- expression[[1]]
  if (is.call(head) && identical(head[[1]], quote(`::`))) head <- head[[3]]
  if (is.symbol(head)) as.character(head) else ""
}

# A call's arguments by name, or NULL unless they are all among those of `prototype`.
arguments_of <- function(expression, prototype) {
  tryCatch(as.list(match.call(prototype, expression))[-1], error = function(error) NULL)
}

# The library's factor(), poly() or spline() for a call that means the same, or else NULL.
library_term <- function(space, variable, env) {
  name <- called(variable)
  if (name %in% c("factor", "as.factor") && length(variable) == 2) {
    return(sprintf("factor(%s)", column_for(space, variable[[2]], env)))
  }
  if (name == "relevel") {
    return(relevelled_term(space, variable, env))
  }
  prototype <- switch(name, poly = function(x, degree) NULL, ns = , spline = function(x, df) NULL)
  arguments <- if (!is.null(prototype)) arguments_of(variable, prototype)
  if (length(arguments) != 2) {
    return(NULL)
  }
  degrees <- value_of(space, arguments[[2]], env)
  if (length(degrees) != 1 || !is.numeric(degrees)) {
    return(NULL)
  }
  sprintf("%s(%s,%s)", if (name == "poly") "poly" else "spline", number_column(space, arguments$x, env), degrees)
}

relevelled_term <- function(space, variable, env) {
  inner <- arguments_of(variable, function(x, ref) NULL)$x
  if (called(inner) %in% c("factor", "as.factor") && length(inner) == 2) inner <- inner[[2]]
  if (is.symbol(inner)) {
    sprintf("factor(%s,%s)", column_for(space, inner, env), levels(value_of(space, variable, env))[[1]])
  }
}

# As for glm(), a date is a number of days.
is_date <- function(values) inherits(values, c("Date", "POSIXt"))

number_column <- function(space, expression, env) {
  column <- column_for(space, expression, env)
  if (is_date(space$frame[[column]])) column_for(space, call("as.numeric", expression), env) else column
}

# A variable is one of the library's terms, or a column or several.
variable_terms <- function(space, variable, env) {
  term <- library_term(space, variable, env)
  if (!is.null(term)) {
    return(term)
  }
  columns <- columns_for(space, variable, env)
  if (is_date(space$frame[[columns[[1]]]])) number_column(space, variable, env) else columns
}

# A formula's right side: its `terms`, its `offsets` as calls, and `has_intercept`. A dot stands for the columns
# that are not `taken`.
right_side <- function(space, formula, taken = character()) {
  if ("|" %in% vapply(as.list(attr(stats::terms(formula, allowDotAsName = TRUE), "variables")), called, "")) {
    fail("a formula here has no `|`: name the units with `unit`, and the common terms with `shared`")
  }
  others <- setdiff(names(space$frame), c(taken, unlist(lapply(space$recipes, `[[`, "columns"))))
  layout <- stats::terms(formula, data = space$frame[others])
  variables <- as.list(attr(layout, "variables"))[-1]
  terms <- lapply(seq_along(attr(layout, "term.labels")), function(k) {
    used <- variables[attr(layout, "factors")[, k] > 0]
    parts <- lapply(used, variable_terms, space = space, env = environment(formula))
    Reduce(function(first, second) as.vector(outer(first, second, paste, sep = ":")), parts)
  })
  list(
    terms = unlist(terms),
    offsets = lapply(variables[attr(layout, "offset")], function(term) list(term[[2]], environment(formula))),
    has_intercept = attr(layout, "intercept") == 1
  )
}

# Each offset is a list of an expression and its environment. The logarithm of an exposure is left to the library.
offset_options <- function(space, offsets, takes_exposure) {
  options <- list()
  is_log <- vapply(offsets, function(offset) called(offset[[1]]) == "log" && length(offset[[1]]) == 2, NA)
  if (takes_exposure && any(is_log)) {
    first <- offsets[[which.max(is_log)]]
    options$exposure <- column_for(space, first[[1]][[2]], first[[2]])
    offsets <- offsets[-which.max(is_log)]
  }
  if (length(offsets) > 0) {
    total <- Reduce(function(a, b) call("+", a, b), lapply(offsets, `[[`, 1))
    options$offset <- column_for(space, total, offsets[[1]][[2]])
  }
  options
}
