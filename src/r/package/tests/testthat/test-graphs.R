# Thirty regions in a row, whose level steps up after the tenth and down after the twentieth.
set.seed(1)
regions <- data.frame(name = paste0("r", 1:30), level = rep(c(0, 8, 0), each = 10) + rnorm(30, sd = 0.3))
neighbours <- lapply(1:30, function(k) setdiff(k + c(-1L, 1L), c(0L, 31L)))
neighbours <- structure(neighbours, class = "nb", region.id = as.character(1:30))
adjacent <- abs(outer(1:30, 1:30, "-")) == 1

expect_three_regions <- function(data, ..., edges = 29) {
  fit <- pairfuse(~level, data, ...)
  expect_identical(fit$details$edges, edges)
  place <- as.integer(sub("r", "", fit$data$name))
  expect_same_partition(unname(clusters(fit)), (place - 1) %/% 10)
}

test_that("a graph may come in any of R's forms", {
  weights <- lapply(neighbours, function(to) rep(1 / length(to), length(to)))
  expect_three_regions(regions, graph = neighbours)
  expect_three_regions(regions, graph = neighbours, unit = "name")
  listw <- structure(list(neighbours = neighbours, weights = weights), class = c("listw", "nb"))
  expect_three_regions(regions, graph = listw)
  expect_three_regions(regions, graph = adjacent)
  expect_three_regions(regions, graph = data.frame(from = 1:29, to = 2:30, weight = 2))
  skip_if_not_installed("Matrix")
  expect_three_regions(regions, graph = Matrix::Matrix(adjacent * 1, sparse = TRUE))
})

test_that("nodes with the units' names are matched by them", {
  shuffled <- regions[sample(30), ]
  expect_three_regions(shuffled, graph = structure(neighbours, region.id = regions$name), unit = "name")
  expect_three_regions(shuffled, graph = data.frame(regions$name[-1], regions$name[-30]), unit = "name")
  expect_three_regions(`row.names<-`(shuffled, shuffled$name), graph = structure(neighbours, region.id = regions$name))
  shuffled$number <- as.integer(row.names(shuffled))
  expect_message(expect_three_regions(shuffled, graph = neighbours, unit = "number"), "the unit named k")
})

test_that("row names that are left from sorting do not reorder a graph", {
  expect_three_regions(`row.names<-`(regions, sample(30)), graph = neighbours)
})

test_that("a subset takes its part of the graph", {
  expect_three_regions(regions, graph = neighbours, subset = -(1:3), edges = 26)
  expect_three_regions(regions, graph = adjacent, unit = "name", subset = -(1:3), edges = 26)
})

test_that("a region may have no neighbours", {
  neighbours[29:30] <- list(28L, 0L)
  expect_identical(pairfuse(~level, regions, graph = neighbours)$units$flags[[30]], "isolated")
})

test_that("a graph that does not fit the data is refused", {
  expect_refusal(pairfuse(~level, regions[-1, ], graph = adjacent), "it has 30 nodes, but the data have 29 units")
  expect_refusal(pairfuse(~level, regions, graph = data.frame(0, 1)), "none of the 30 nodes")
  expect_refusal(pairfuse(~level, regions, graph = data.frame("r1", "r99"), unit = "name"), "'r99'")
  expect_refusal(pairfuse(~level, regions, graph = -adjacent), "not negative")
  expect_refusal(pairfuse(~level, regions, graph = cbind(1:29, 2:30)), "must be square")
})

test_that("distances are not taken for weights", {
  edges <- data.frame(from = 1:29, to = 2:30, distance = 1:29)
  expect_message(fit <- pairfuse(~level, regions, graph = edges), "is taken for distances")
  expect_identical(fit$path$objective, pairfuse(~level, regions, graph = edges[1:2])$path$objective)
})
