panel <- make_panel()
new <- transform(panel[c(3, 50, 200), ], x = c(-4, 0.2, 3.5), z = c(0.5, 2, 7))

expect_as_glm <- function(formula, family = gaussian, data = panel) {
  fit <- pooled(formula, data, family = family)
  oracle <- glm(formula, family, data)
  expect_close(sort(coef(fit)), sort(coef(oracle)))
  expect_close(predict(fit, new), predict(oracle, new, type = "response"))
  expect_close(predict(fit, type = "link"), predict(oracle))
  fit
}

test_that("terms are those of glm", {
  degree <- 3
  expect_as_glm(y ~ x * arm + smokes:z + log(z))
  expect_as_glm(y ~ 0 + arm + poly(x, degree) + splines::ns(log(z), df = 3))
  expect_as_glm(y ~ factor(week %% 3) + relevel(arm, "mid") / x)
  expect_as_glm(y ~ scale(x) + splines::bs(z, 4, Boundary.knots = c(0, 8)):smokes + offset(z / 2))
  expect_as_glm(smokes ~ I(x^2) + poly(z, 2, raw = TRUE))
})

test_that("what the library has a term for is left to it", {
  formula <- cases ~ factor(n) + poly(x, 2):smokes + offset(log(z))
  fit <- pooled(formula, panel, family = poisson, shared = ~ spline(z, 2))
  expect_identical(fit$details$options$varying, c("factor(n)", "poly(x,2):smokes"))
  expect_identical(fit$details$options$shared, "spline(z,2)")
  expect_identical(fit$details$options$exposure, "z")
  expect_length(fit$recipes, 0)
})

test_that("responses are those of glm", {
  expect_as_glm(cbind(sick, n - sick) ~ x, binomial)
  expect_as_glm(cbind(sick, cases) ~ x, quasibinomial)
  expect_as_glm(arm ~ x, binomial())
  expect_as_glm(factor(smokes, c(TRUE, FALSE)) ~ x, "binomial")
  expect_as_glm(y > 0 ~ x, binomial)
  expect_as_glm(cases ~ x + offset(log(n)) + offset(z / 10), poisson)
  shares <- pairfuse(sick / n ~ x, panel, binomial, unit = id, groups = 0 * panel$id, weights = n)
  expect_close(coef(shares), coef(glm(sick / n ~ x, binomial, panel, weights = n)))
})

test_that("a survival time is fitted as by coxph", {
  skip_if_not_installed("survival")
  strata <- survival::strata
  panel$days <- rexp(nrow(panel), exp(panel$x))
  panel$status <- 1 + (panel$z < 4)
  oracle <- survival::coxph(survival::Surv(days, status) ~ x + arm + strata(id), panel)
  expect_close(coef(pooled(Surv(days, status) ~ x + arm, panel)), coef(oracle))
  panel$lifetime <- survival::Surv(panel$days, panel$status)
  expect_close(coef(pooled(lifetime ~ x + arm, panel)), coef(oracle))
  expect_refusal(pooled(Surv(week, days, status) ~ x, panel), "only right-censored")
  expect_refusal(pooled(Surv(days, n) ~ x, panel), "column 'n': a status is 1 for an event")
  expect_refusal(pooled(Surv(x, status) ~ z, panel), "data, row 1, column 'x'")
})

test_that("unit intercepts are those of lm", {
  fit <- pooled(y ~ x, panel, shared = ~arm, intercept = "unit")
  expect_close(c(coef(fit), coef(fit, "shared")), coef(lm(y ~ x + arm + factor(id), panel))[2:4])
})

test_that("a dot leaves out the columns that have a role", {
  fit <- pooled(y ~ . - n, panel[c("id", "week", "y", "x", "z", "n")], time = "week", shared = ~z)
  expect_identical(colnames(coef(fit)), c("intercept", "x"))
})

test_that("weights, offsets, subsets and missing values are as in glm", {
  panel$x[c(2, 40)] <- NA
  panel$id[7] <- NA
  fit <- pairfuse(
    y ~ x, panel, unit = "id", groups = rep(1, nrow(panel)),
    weights = 1 / z, offset = n / 9, subset = week < 9, na.action = na.exclude
  )
  panel$x[7] <- NA
  oracle <- glm(y ~ x, gaussian, panel, weights = 1 / z, offset = n / 9, subset = week < 9, na.action = na.exclude)
  expect_close(coef(fit), coef(oracle))
  expect_equal(fitted(fit), fitted(oracle), tolerance = 1e-6)
  expect_identical(nobs(fit), nobs(oracle))
  expect_equal(predict(fit, panel[1:3, ]), predict(oracle, panel[1:3, ]), tolerance = 1e-6)
  expect_error(pairfuse(y ~ x, panel, unit = "id", na.action = na.fail), "missing values")
})

test_that("variables may stand outside the data", {
  fit <- with(panel, pairfuse(y ~ x, unit = id, groups = group))
  expect_close(coef(fit)[1, ], coef(lm(y ~ x, panel, subset = group == 1)))
})
