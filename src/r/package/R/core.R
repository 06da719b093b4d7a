# Calls into the library, and how its messages read in R.

# Calls a routine of the library. Its errors become conditions of class "pairfuse_error".
core <- function(routine, ..., wording = default_wording()) {
  value <- .Call(routine, ...)
  if (inherits(value, "pairfuse_failure")) {
    fail(reworded(as.vector(value), wording), is_input = attr(value, "is_input"))
  }
  value
}

fail <- function(..., is_input = TRUE) {
  stop(errorCondition(paste0(...), class = c(if (is_input) "pairfuse_input_error", "pairfuse_error")))
}

# `options` has the caller's word for an option, by the library's name. `rows` has the caller's number for each
# row that the library was given, unless those are the same.
default_wording <- function() list(options = c(model = "family"), rows = NULL)

# The library's errors write options as the program does, and count only the rows that it was given.
reworded <- function(text, wording) {
  text <- .Call(C_respell, text, wording$options)
  if (!is.null(wording$rows)) {
    places <- gregexpr("(?<=data, row )[0-9]+", text, perl = TRUE)
    regmatches(text, places) <- lapply(regmatches(text, places), function(row) wording$rows[as.integer(row)])
  }
  text
}

# Said wherever R's numbers meet those of the files.
explain_numbering <- function(fit, place) {
  if (length(cluster_sizes(fit)) > 1) {
    message("In ", place, ", clusters count from 0: cluster 0 there is cluster 1 in R.")
  }
}

# The library's name for an option.
option_name <- function(word) chartr("_.", "--", word)

# The library quotes an unknown option as it is given.
as_spelt <- function(options, wording) {
  word <- match(names(options), option_name(wording$options))
  names(options)[!is.na(word)] <- wording$options[word[!is.na(word)]]
  options
}

pairfuse_options <- function() {
  options <- list2DF(core(C_options))
  options$option <- chartr("-", "_", options$option)
  options$help <- reworded(options$help, default_wording())
  options
}

# The options whose values are the names of columns.
column_roles <- function() {
  options <- core(C_options)
  setdiff(options$option[options$group == "Columns"], "event")
}

# An option's value as strings, doubles or logicals.
option_value <- function(value, word) {
  if (!is.atomic(value) || is.complex(value) || anyNA(value)) {
    fail("`", word, "` must be numbers, strings or TRUE or FALSE, and not NA")
  }
  if (option_name(word) == "min-total" && is.numeric(value) && !is.null(names(value))) {
    return(sprintf("%s:%.17g", names(value), value))
  }
  if (is.numeric(value)) as.double(value) else if (is.logical(value)) value else as.character(value)
}

# Returns a function that shows a line of progress, or with NULL ends the display.
progress_display <- function(quiet) {
  seconds_between_logged_lines <- 10
  width <- 0
  last <- -Inf
  function(line) {
    if (quiet) {
      return(invisible())
    }
    if (interactive() && (width > 0 || !is.null(line))) {
      message("\r", strrep(" ", width), "\r", line, appendLF = FALSE)
      width <<- sum(nchar(line))
    } else if (!is.null(line) && proc.time()[["elapsed"]] >= last + seconds_between_logged_lines) {
      message(line)
      last <<- proc.time()[["elapsed"]]
    }
  }
}
