panel <- make_panel()
fit <- pairfuse(y ~ x, panel, unit = "id", time = "week", shared = ~ log(z))

test_that("the groups are found, and count from 1", {
  expect_same_partition(unname(clusters(fit)), 1:40 %% 2)
  expect_named(clusters(fit), as.character(1:40))
  expect_close(coef(fit)[clusters(fit)[1:2], "x"], c(1, -1), 0.1)
  expect_close(max.col(memberships(fit)), clusters(fit))
  expect_close(predict(fit, type = "cluster"), clusters(fit)[panel$id])
  expect_setequal(clusters(fit, k = 3), 1:3)
})

test_that("intervals at any level are Student's for a mean", {
  values <- data.frame(v = c(1.2, 0.4, 2.2, 1.9, 0.1, 1.4, 3), all = 1)
  mean <- pairfuse(values, groups = "all")
  for (level in c(0.5, 0.95, 0.99)) {
    expect_close(confint(mean, level = level), t.test(values$v, conf.level = level)$conf.int, 1e-5)
  }
})

test_that("the covariance is the sandwich over units", {
  known <- pooled(y ~ x, panel, shared = ~z)
  oracle <- lm(y ~ x + z, panel)
  bread <- summary(oracle)$cov.unscaled
  expect_close(vcov(known), bread %*% crossprod(rowsum(model.matrix(oracle) * resid(oracle), panel$id)) %*% bread)
  expect_identical(rownames(confint(known)), c("cluster1:intercept", "cluster1:x", "z"))
})

test_that("broom's methods agree with the others", {
  skip_if_not_installed("generics")
  tidied <- generics::tidy(fit, conf.int = TRUE)
  expect_close(tidied$estimate, c(t(coef(fit)), coef(fit, "shared")))
  expect_close(tidied$std.error, sqrt(diag(vcov(fit))))
  expect_close(tidied$conf.high, c(fit$clusters$upper, fit$shared$upper))
  expect_close(generics::tidy(fit, "contrasts")$estimate, coef(fit)[1, ] - coef(fit)[2, ])
  expect_close(unlist(generics::glance(fit)[c("clusters", "units", "nobs")]), c(2, 40, 480))
  expect_close(generics::augment(fit)$.fitted, fitted(fit))
  expect_close(generics::augment(fit, newdata = panel[1:2, ])$.fitted, fitted(fit)[1:2])
})

test_that("a fit prints and plots", {
  expect_output(print(fit), "40 units in 2 clusters, of sizes 20, 20")
  expect_output(print(summary(fit)), "Cluster 2, of 20 units.*Shared by all units")
  pdf(NULL)
  on.exit(dev.off())
  plot(fit, "criterion")
  expect_gt(par("usr")[[4]], min(fit$candidates$criterion))
  plot(pairfuse(Nile, graph = "chain"))
  expect_close(mean(par("usr")[1:2]), mean(time(Nile)))
  expect_identical(plot(fit), fit)
  expect_match(readLines(report(fit, browse = FALSE), 1), "html")
})

test_that("a fit survives saveRDS and the program's folder", {
  new <- transform(panel[1:30, ], z = z + 1, id = id + 38)
  folder <- save_pairfuse(fit, tempfile())
  again <- unserialize(serialize(unserialize(serialize(fit, NULL)), NULL))
  for (copy in list(again, load_pairfuse(folder))) {
    expect_identical(clusters(copy), clusters(fit))
    expect_identical(confint(copy), confint(fit))
    expect_identical(vcov(copy), vcov(fit))
    expect_identical(predict(copy, new), predict(fit, new))
  }
  expect_refusal(save_pairfuse(fit, folder), "force = TRUE")
  expect_refusal(vcov(unserialize(serialize(fit, NULL, version = 2))), "lost its stored result")
})

test_that("a name in a loaded folder is never run", {
  marker <- tempfile()
  name <- sprintf("log(file.create('%s'))", marker)
  panel[[name]] <- panel$z
  folder <- save_pairfuse(pooled(y ~ x, panel, shared = name), tempfile())
  expect_refusal(predict(load_pairfuse(folder), panel[c("id", "x")]), "no column is named")
  expect_false(file.exists(marker))
})

test_that("a column's own name is not taken for arithmetic", {
  panel[["x-z"]] <- panel$n
  named <- pooled(y ~ `x-z`, panel)
  expect_identical(predict(load_pairfuse(save_pairfuse(named, tempfile())), panel), predict(named, panel))
})

test_that("points and counts come in any shape", {
  points <- pairfuse(iris, clusters = 3)
  expect_close(coef(points), as.matrix(rowsum(iris[1:4], clusters(points)) / tabulate(clusters(points))))
  expect_identical(clusters(pairfuse(unname(as.matrix(iris[1:4])), clusters = 3)), clusters(points))
  expect_identical(clusters(iris |> pairfuse(~ . - Species, clusters = 3)), clusters(points))
  expect_close(predict(points, iris[c(1, 60), 4:1]), clusters(points)[c(1, 60)])
  expect_named(clusters(pairfuse(mtcars, subset = cyl > 4, clusters = 2)), rownames(mtcars)[mtcars$cyl > 4])

  counts <- xtabs(cases ~ id + arm, panel)
  wide <- pairfuse(counts, family = "multinomial", groups = rep(1, 40), reference = "low")
  expect_close(coef(wide), log(colSums(counts)[-1] / sum(counts[, 1])))
  long <- pooled(arm ~ 1, panel, family = "multinomial", count = "cases", reference = "low")
  expect_close(coef(long)[, c("mid", "high")], coef(wide))
  expect_close(fitted(long)[1, colnames(counts)], prop.table(colSums(counts)))
})

test_that("the report counts as R does, and the files say that they do not", {
  page <- function(fit) paste(readLines(report(fit, browse = FALSE), encoding = "UTF-8"), collapse = "\n")
  for (copy in list(fit, unserialize(serialize(fit, NULL)))) {
    expect_match(page(copy), "<b>Cluster 2</b>.*<code>fit\\$units</code>.*<td>1 \u2212 2</td>")
    expect_false(grepl("Cluster 0|--baseline", page(copy)))
  }
  folder <- tempfile()
  expect_message(save_pairfuse(fit, folder), "cluster 0 there is cluster 1 in R")
  expect_message(loaded <- load_pairfuse(folder), "cluster 0 there is cluster 1 in R")
  expect_message(stored <- page(loaded), "cluster 0 there is cluster 1 in R")
  expect_match(stored, "<b>Cluster 0</b>.*number the clusters from 0, and R from 1")
  expect_match(page(pairfuse(as.vector(Nile), graph = "chain")), "<tr><td>29</td>")
})

test_that("residuals are those of lm, and rows that lack a value are predicted as NA", {
  panel$x[[3]] <- NA
  panel$id[[5]] <- NA
  known <- pairfuse(y ~ x, panel, unit = "id", clusters = 1, na.action = na.exclude)
  expected <- rep(NA, nrow(panel))
  expected[-c(3, 5)] <- residuals(lm(y ~ x, panel[-c(3, 5), ]))
  expect_equal(unname(residuals(known)), expected, tolerance = 1e-6)
  expect_equal(unname(predict(known, panel)), panel$y - expected, tolerance = 1e-6)
  expect_refusal(residuals(pairfuse(iris)), "only for a response of plain numbers")
})
