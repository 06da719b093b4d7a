# `subset` and `na.action`. A list of rows that is NULL stands for all of them.

take_rows <- function(frame, rows) if (is.null(rows)) frame else frame[rows, , drop = FALSE]

subset_rows <- function(frame, subset) {
  if (is.null(subset)) {
    return(NULL)
  }
  if (is.logical(subset) && length(subset) == nrow(frame)) {
    return(which(subset))
  }
  rows <- if (is.character(subset)) match(subset, row.names(frame))
  if (is.numeric(subset)) rows <- seq_len(nrow(frame))[subset]
  if (is.null(rows) || anyNA(rows) || anyDuplicated(rows)) {
    fail("`subset` must be TRUE or FALSE for each row, or the numbers or names of different rows")
  }
  rows
}

# Returns the rows that the library is `given`, those of them that are `used`, and the attribute of those that
# `na.action` has `omitted`. The library drops a regression's incomplete rows itself, since on a graph a unit that
# has no others still joins its neighbours.
choose_rows <- function(frame, options, wording, subset, na.action) {
  chosen <- subset_rows(frame, subset)
  if ((is.null(na.action) && !has_response(options)) || !anyNA(frame)) {
    return(list(given = chosen, used = chosen))
  }
  columns <- core(C_columns, as_spelt(options, wording), names(frame), wording = wording)
  measurements <- Filter(function(k) is.numeric(frame[[k]]), columns$candidates)
  needed <- take_rows(frame[union(setdiff(columns$all, columns$candidates), measurements)], chosen)
  if (!anyNA(needed)) {
    return(list(given = chosen, used = chosen))
  }
  if (is.null(chosen)) chosen <- seq_len(nrow(frame))
  omitted <- attr(match.fun(if (is.null(na.action)) stats::na.pass else na.action)(needed), "na.action")
  is_complete <- stats::complete.cases(needed)
  is_given <- !seq_along(chosen) %in% omitted
  if (has_response(options)) {
    others <- take_rows(frame[setdiff(columns$all, columns$of_rows)], chosen)
    is_given <- is_given | (!is_complete & rowSums(is.na(others)) == 0)
  }
  is_used <- is_given & (is_complete | !has_response(options))
  list(given = if (sum(is_given) < nrow(frame)) chosen[is_given], used = chosen[is_used], omitted = omitted)
}
