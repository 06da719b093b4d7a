# Two groups of units, whose slopes on x differ.
make_panel <- function(units = 40, rows = 12) {
  set.seed(1)
  panel <- data.frame(id = rep(seq_len(units), each = rows), week = seq_len(rows))
  size <- nrow(panel)
  panel$group <- panel$id %% 2
  panel$x <- rnorm(size)
  panel$z <- runif(size, 1, 5)
  panel$arm <- factor(sample(c("low", "mid", "high"), size, TRUE), c("low", "mid", "high"))
  panel$smokes <- runif(size) < 0.4
  panel$n <- sample(3:9, size, TRUE)
  eta <- (2 * panel$group - 1) * panel$x + 0.2 * panel$z - 0.6
  panel$y <- eta + rnorm(size, sd = 0.5)
  panel$cases <- rpois(size, panel$n * exp(eta / 2))
  panel$sick <- rbinom(size, panel$n, plogis(eta))
  panel
}

# With every unit in one known group, a fit is that of glm().
pooled <- function(formula, data, ...) {
  data$all <- 1
  pairfuse(formula, data, ..., unit = "id", groups = "all", tol = 1e-9)
}

expect_refusal <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "pairfuse_input_error")
}

expect_close <- function(found, expected, tolerance = 1e-6) {
  testthat::expect_equal(as.vector(found), as.vector(expected), tolerance = tolerance)
}

expect_same_partition <- function(found, expected) {
  testthat::expect_identical(match(found, found), match(expected, expected))
}
