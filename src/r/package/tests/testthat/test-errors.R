panel <- make_panel(units = 6)

test_that("messages name an option as the caller spelt it", {
  expect_refusal(pairfuse(iris, min.cluster.size = 0), "`min.cluster.size` must be finite and above 0")
  expect_refusal(pairfuse(iris, min_cluster_size = 0), "`min_cluster_size` must be finite and above 0")
  expect_refusal(pairfuse(iris, select = "none", clusters = 2), "not to `select = \"none\"`")
  expect_refusal(pairfuse(y ~ x, panel, trials = "n"), "`trials` applies only to `family = \"binomial\"`")
  expect_refusal(pairfuse(y ~ x, panel, model = "poisson", trials = "n"), "only to `model = \"binomial\"`")
  expect_refusal(pairfuse(iris, max_secs = 1), "'max_secs' is not an option; did you mean `max_seconds`?")
})

test_that("a message counts the rows of the caller's data", {
  panel$cases[[20]] <- -1
  expect_refusal(pairfuse(cases ~ x, panel, poisson, unit = "id", subset = week > 4), "data, row 20, column 'cases'")
})

test_that("what cannot be fitted is refused", {
  expect_refusal(pairfuse(y ~ x, panel, Gamma), "no model for the family Gamma")
  expect_refusal(pairfuse(y ~ x, panel, binomial("probit")), "with the link probit")
  expect_refusal(pairfuse(y ~ x + (1 | id), panel), "name the units with `unit`")
  expect_refusal(pairfuse(y ~ x, panel, response = "z"), "`response` is given, but the formula says that too")
  expect_refusal(pairfuse(y ~ x, panel, gaussian, "id"), "needs a name")
  expect_refusal(pairfuse(y ~ x, panel, unit = "ids"), "did you mean 'id'?")
  expect_refusal(pairfuse(y ~ x, panel, unit = 1:3), "must have a value for each of the 72 rows")
  expect_refusal(pairfuse(y ~ x, panel[0, ]), "no rows")
  expect_refusal(pairfuse(y ~ I(1 / (x - x)), panel), "infinite")
  expect_refusal(pairfuse(iris, clusters = NA), "not NA")
  expect_refusal(pairfuse(iris, clusters = 2:3), "takes one value")
  expect_refusal(pairfuse(mean), "must be a data frame")
  expect_refusal(pairfuse(dist(1:5)), "not their distances")
  expect_refusal(load_pairfuse(tempfile()), "result.h5: No such file")
})

test_that("a fit that stops short says so", {
  expect_warning(fit <- pairfuse(iris, max_iterations = 1), "did not converge")
  expect_false(fit$converged)
})

test_that("a long fit shows progress, and an interrupt stops it", {
  set.seed(1)
  points <- matrix(rnorm(900), ncol = 3)
  outcome <- tryCatch(
    withCallingHandlers(
      pairfuse(points, method = "block-splitting", tol = 1e-300, max_iterations = 1e9, max_seconds = 100, threads = 2),
      message = function(progress) {
        expect_match(conditionMessage(progress), " s: ")
        tools::pskill(Sys.getpid(), tools::SIGINT)
        invokeRestart("muffleMessage")
      }
    ),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(outcome, "interrupted")
  expect_s3_class(pairfuse(iris), "pairfuse")
})
