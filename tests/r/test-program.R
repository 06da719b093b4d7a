# The installed package against the program that PAIRFUSE names.

library(pairfuse)
local_edition(3)

run <- function(...) {
  words <- c(...)
  expect_identical(system2(Sys.getenv("PAIRFUSE"), shQuote(words), stdout = FALSE), 0L, label = toString(words))
}

simulated <- function(...) {
  file <- tempfile(fileext = ".csv")
  run("simulate", ..., "--out", file)
  file
}

programs_predictions <- function(folder, file) {
  out <- tempfile(fileext = ".csv")
  run("predict", folder, file, "--out", out)
  read.csv(out, check.names = FALSE)
}

# `fit` is R's fit of the file, and `options` are the program's for the same.
expect_as_program <- function(fit, file, options, new = read.csv(file)[1:50, ]) {
  folder <- tempfile()
  run("fit", file, strsplit(options, " ")[[1]], "--threads", "1", "--out", folder)
  expect_gt(nrow(coef(fit)), 1)
  expect_identical(unname(clusters(fit)), read.csv(file.path(folder, "units.csv"))$cluster + 1L)
  estimates <- c("term", "estimate", "std_error", "lower", "upper")
  expect_equal(fit$clusters[estimates], read.csv(file.path(folder, "clusters.csv"))[estimates])

  loaded <- load_pairfuse(folder)
  expect_identical(clusters(loaded), clusters(fit))
  expect_equal(confint(loaded), confint(fit))
  expect_equal(vcov(loaded), vcov(fit))
  expect_equal(predict(loaded, new, type = "response"), predict(fit, new, type = "response"))

  new_file <- tempfile(fileext = ".csv")
  write.csv(new, new_file, row.names = FALSE)
  saved <- save_pairfuse(fit, tempfile())
  expect_setequal(list.files(saved), list.files(folder))
  predicted <- programs_predictions(saved, new_file)
  expect_equal(predicted, programs_predictions(folder, new_file))
  expect_identical(predicted$cluster + 1L, unname(predict(fit, new, type = "cluster")))
}

test_that("a binary panel is fitted as by the program", {
  file <- simulated("binary", "--units", 120, "--correlation-value", 0.3)
  fit <- pairfuse(
    y ~ x0, read.csv(file), binomial,
    unit = "unit", time = "time", shared = ~ poly(z0, 2) + factor(time), correlation = "ar1", threads = 1
  )
  expect_as_program(fit, file, paste(
    "--model binomial --unit unit --time time --response y --varying x0 --shared poly(z0,2),factor(time)",
    "--correlation ar1"
  ), transform(read.csv(file)[1:50, ], unit = replace(unit, 21:50, "new"), z0 = 2 * z0))
  expect_identical(broom::tidy(fit)$estimate, unname(c(t(coef(fit)), coef(fit, "shared"))))
})

test_that("counts are fitted as by the program", {
  file <- simulated("counts", "--units", 90)
  fit <- pairfuse(read.csv(file), family = "multinomial", unit = "unit", truth = "truth", threads = 1)
  expect_as_program(fit, file, "--model multinomial --unit unit --truth truth")
})

test_that("the Taiwanese deaths are fitted as by the program", {
  file <- "../../../shared/data/taiwan/deaths.csv"
  skip_if_not(file.exists(file), "there is no ../shared/data beside the checkout")
  deaths <- read.csv(file, colClasses = c(town = "character"))
  fit <- pairfuse(
    deaths,
    family = "multinomial", unit = "town", time = "year", category = "cause", count = "count", threads = 1
  )
  options <- "--model multinomial --unit town --time year --category cause --count count"
  expect_as_program(fit, file, options, deaths[1:50, ])
})

test_that("points are fitted as by the program", {
  file <- tempfile(fileext = ".csv")
  write.csv(iris, file, row.names = FALSE)
  expect_as_program(pairfuse(iris), file, "--model means")
})

test_that("the manual's R code runs", {
  page <- readLines("../../docs/r.md")
  fences <- which(startsWith(page, "```"))
  starts <- fences[page[fences] == "```r"]
  code <- unlist(lapply(starts, function(start) page[(start + 1):(min(fences[fences > start]) - 1)]))
  before <- setwd(tempdir())
  on.exit(setwd(before))
  expect_output(source(exprs = parse(text = code), local = new.env(), print.eval = TRUE), "clusters")
})
