# A formula's left side and a family, as the library's model and the roles of its outcome.

# The library's model for a family of glm(), or for its own name.
model_of_family <- function(family) {
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  # The errors allow for any dispersion, so a quasi-family is the same model.
  plain <- function(name) sub("^quasi(binomial|poisson)$", "\\1", name)
  if (is.character(family) && length(family) == 1) {
    return(plain(family))
  }
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) fail("`family` must be a family, such as binomial, or a model's name")
  model <- plain(family$family)
  if (!identical(unname(links[model]), family$link)) {
    fail(
      "there is no model for the family ", family$family, " with the link ", family$link, "; `family` may be ",
      "gaussian, binomial or poisson with its usual link, or a name such as \"negbin\", \"huber\" or \"cox\""
    )
  }
  model
}

default_model <- function(space, left, env) {
  if (called(left) == "Surv" || (is.symbol(left) && inherits(value_of(space, left, env), "Surv"))) "cox" else "gaussian"
}

response_options <- function(space, left, env, model) {
  if (model != "cox" && default_model(space, left, env) == "cox") fail("a Surv() response needs `family = \"cox\"`")
  switch(model,
    cox = survival_options(space, left, env),
    binomial = binomial_options(space, left, env),
    multinomial = ,
    means = wide_options(space, left, env, model),
    list(response = number_column(space, left, env))
  )
}

# The expressions for the columns of cbind(), or of a matrix.
parts_of <- function(space, left, env) {
  if (called(left) == "cbind") {
    return(unname(as.list(left)[-1]))
  }
  width <- NCOL(value_of(space, left, env))
  if (width == 1) list(left) else lapply(as.numeric(seq_len(width)), function(k) bquote(.(left)[, .(k)]))
}

# As for glm(), a factor's first level is the failure.
label_options <- function(space, expression, env, role) {
  column <- column_for(space, expression, env)
  levels <- levels(space$frame[[column]])
  if (length(levels) > 2) column <- column_for(space, call("!=", expression, levels[[1]]), env)
  stats::setNames(list(column, if (length(levels) == 2) levels[[2]]), c(role, "event"))
}

binomial_options <- function(space, left, env) {
  parts <- parts_of(space, left, env)
  if (length(parts) == 1) {
    return(label_options(space, parts[[1]], env, "response"))
  }
  if (length(parts) != 2) fail("a binomial response is one column, or cbind(successes, failures)")
  failures <- parts[[2]]
  is_remainder <- called(failures) == "-" && length(failures) == 3 && identical(failures[[3]], parts[[1]])
  trials <- if (is_remainder) failures[[2]] else call("+", parts[[1]], failures)
  is_constant <- length(value_of(space, trials, env)) == 1
  list(
    response = number_column(space, parts[[1]], env),
    trials = column_for(space, if (is_constant) call("+", parts[[1]], failures) else trials, env)
  )
}

# glm() takes the weights of proportions for their numbers of trials.
weights_as_trials <- function(space, options) {
  if (is.null(options[["weights"]]) || is.null(options[["response"]]) || !is.null(options[["trials"]])) {
    return(options)
  }
  shares <- space$frame[[options[["response"]]]]
  weights <- space$frame[[options[["weights"]]]]
  are_trials <- is.numeric(shares) && is.numeric(weights) && all(weights %% 1 == 0, na.rm = TRUE) &&
    any(shares %% 1 != 0 & weights > 1, na.rm = TRUE)
  if (are_trials) names(options)[names(options) == "weights"] <- "trials"
  options
}

survival_options <- function(space, left, env) {
  parts <- if (called(left) == "Surv") arguments_of(left, function(time, event) NULL) else parts_of(space, left, env)
  type <- if (called(left) != "Surv") attr(value_of(space, left, env), "type")
  if (!length(parts) %in% 1:2 || !(is.null(type) || type == "right")) {
    fail("the response must be Surv(time, status): only right-censored times can be fitted")
  }
  options <- list(response = number_column(space, parts[[1]], env))
  if (length(parts) == 1) {
    return(options)
  }
  status <- value_of(space, parts[[2]], env)
  if (nlevels(status) > 2) fail("the status has more than two levels; name the event, as in status == \"dead\"")
  options <- c(options, label_options(space, parts[[2]], env, "status"))
  # Surv() also takes 1 for a censored time and 2 for an event.
  if (is.numeric(status) && all(status %in% c(1, 2, NA)) && 2 %in% status) options$event <- "2"
  options
}

# Values or counts side by side, or the one column of a long table's categories.
wide_options <- function(space, left, env, model) {
  columns <- if (called(left) == "cbind") {
    unlist(lapply(as.list(left)[-1], columns_for, space = space, env = env), use.names = FALSE)
  } else {
    columns_for(space, left, env)
  }
  if (model == "multinomial" && length(columns) == 1) list(category = columns) else list(columns = columns)
}
