# A data frame as the library reads it, and the columns that a formula adds.

# Where no column names the units, this one does, so that they keep their numbers when rows are left out. It
# counts from 0, as the program does.
row_column <- ".row"

as_frame <- function(data, argument) {
  if (is.null(data) || is.data.frame(data)) {
    return(data)
  }
  if (inherits(data, "dist")) fail("`", argument, "` must have the points themselves, not their distances")
  if (is.numeric(data) && is.null(dim(data))) {
    return(data.frame(value = as.vector(data), row.names = if (!anyDuplicated(names(data))) names(data)))
  }
  if (length(dim(data)) == 2) {
    return(as.data.frame(unclass(as.matrix(data))))
  }
  if (!is.list(data)) {
    fail("`", argument, "` must be a data frame, a matrix or a vector of numbers, not ", class(data)[[1]])
  }
  as.data.frame(data, optional = TRUE)
}

# A plain data frame, since the subclasses have their own ideas of `[`.
plain_frame <- function(data) {
  structure(lapply(data, identity), class = "data.frame", row.names = .row_names_info(data, 0L))
}

library_table <- function(frame, source) {
  list(source = source, names = names(frame), rows = nrow(frame), column = function(k) library_column(frame[[k]]))
}

# Doubles, texts as codes, or NULL for a column that can have no role. A logical is whichever its role needs.
library_column <- function(values) {
  if (is.factor(values)) {
    return(list(codes = as.integer(values), levels = levels(values), is_factor = TRUE))
  }
  if (inherits(values, "POSIXlt")) values <- as.POSIXct(values)
  if (!is.atomic(values) || NCOL(values) != 1) {
    return(NULL)
  }
  # Doubles would not keep the digits of a long id.
  is_long <- inherits(values, "integer64") && any(abs(values) >= 2^53, na.rm = TRUE)
  if ((is.numeric(values) && !is_long) || inherits(values, "difftime")) {
    return(as.double(values))
  }
  levels <- unique(values[!is.na(values)])
  codes <- if (is_long) match(as.character(values), as.character(levels)) else match(values, levels)
  numbers <- if (is.logical(values)) as.double(values)
  if (inherits(values, "POSIXct")) levels <- format(levels, "%Y-%m-%d %H:%M:%OS3", tz = "UTC")
  list(codes = codes, levels = as.character(levels), is_factor = FALSE, numbers = numbers)
}

# The caller's data, the columns that were computed from them, and how to compute those again for new data.
new_workspace <- function(data) {
  space <- new.env(parent = emptyenv())
  space$frame <- if (!is.null(data)) plain_frame(data)
  space$recipes <- list()
  space
}

# A matrix, such as that of bs(), becomes a column for each of its own. Returns their names.
add_values <- function(space, name, values) {
  if (is.null(space$frame)) space$frame <- list2DF(nrow = NROW(values))
  if (NROW(values) != nrow(space$frame) || is.function(values)) {
    fail("'", name, "' must have a value for each of the ", nrow(space$frame), " rows, but has ", NROW(values))
  }
  if (NCOL(values) == 1) {
    space$frame[[name]] <- if (is.null(dim(values))) values else values[, 1, drop = TRUE]
    return(name)
  }
  names <- paste0(name, if (is.null(colnames(values))) seq_len(ncol(values)) else colnames(values))
  for (k in seq_along(names)) space$frame[[names[[k]]]] <- values[, k, drop = TRUE]
  names
}

value_of <- function(space, expression, env) eval(expression, space$frame, env)

# The names of the columns that hold an expression's value.
columns_for <- function(space, expression, env) {
  name <- if (is.symbol(expression)) as.character(expression) else deparse1(expression)
  if (is.symbol(expression) && name %in% names(space$frame) && NCOL(space$frame[[name]]) == 1) {
    return(name)
  }
  values <- value_of(space, expression, env)
  columns <- add_values(space, name, values)
  if (is.call(expression)) expression <- stats::makepredictcall(values, expression)
  space$recipes[[name]] <- list(expression = expression, env = env, columns = columns)
  columns
}

column_for <- function(space, expression, env) {
  columns <- columns_for(space, expression, env)
  if (length(columns) != 1) fail("'", deparse1(expression), "' must be one column, but has ", length(columns))
  columns
}

# The program's folder knows a computed column only by its name. Such a name is someone else's text, so it is
# evaluated only where nothing but arithmetic can be reached.
recipes_from_names <- function(names) {
  arithmetic <- c(
    "(", "+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "&", "|", "!",
    "I", "abs", "as.numeric", "cos", "exp", "log", "log10", "log1p", "log2", "pmax", "pmin", "sin", "sqrt"
  )
  env <- list2env(c(mget(arithmetic, baseenv()), pi = pi), parent = emptyenv())
  recipes <- lapply(stats::setNames(nm = names), function(name) {
    expression <- tryCatch(str2lang(name), error = function(error) NULL)
    if (is.call(expression) && all(setdiff(all.names(expression), all.vars(expression)) %in% arithmetic)) {
      list(expression = expression, env = env, columns = name)
    }
  })
  Filter(Negate(is.null), recipes)
}
