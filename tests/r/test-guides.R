# The R lines of the manual's guides, beside the program's. `--out NAME` pairs with the variable NAME.

library(pairfuse)
local_edition(3)

docs <- normalizePath("../../docs")
# The package does not link igraph.
only_in_the_program <- "communities"

code_of <- function(page, language) {
  fences <- startsWith(page, "```")
  last_fence <- c("", page[fences])[cumsum(fences) + 1]
  page[!fences & last_fence == paste0("```", language)]
}

for (guide in list.files(docs, "^guide-")) {
  test_that(paste(guide, "gives the program's results"), {
    page <- readLines(file.path(docs, guide), encoding = "UTF-8")
    withr::local_dir(withr::local_tempdir())
    withr::local_path(dirname(Sys.getenv("PAIRFUSE")))
    withr::local_pdf("plots.pdf")
    expect_identical(system2("python3", shQuote(file.path(docs, "example_data.py"))), 0L)
    commands <- code_of(page, "sh")
    expect_identical(system2("bash", "-eu", input = commands, stdout = FALSE), 0L)
    names <- new.env()
    capture.output(source(exprs = parse(text = code_of(page, "r")), local = names, print.eval = TRUE))

    outputs <- sub(".*--out ", "", grep("--out ", commands, value = TRUE))
    expect_gt(length(outputs), 0)
    for (output in setdiff(outputs, only_in_the_program)) {
      found <- names[[tools::file_path_sans_ext(output)]]
      expected <- read.csv(if (dir.exists(output)) file.path(output, "units.csv") else output, check.names = FALSE)
      expected$cluster <- expected$cluster + 1L
      if (inherits(found, "pairfuse")) found <- found$units
      if (!is.data.frame(found)) found <- data.frame(cluster = unname(found))
      numbers <- setdiff(names(Filter(is.numeric, found)), "unit")
      expect_true("cluster" %in% numbers)
      expect_equal(data.matrix(found[numbers], FALSE), data.matrix(expected[numbers], FALSE), label = output)
    }
  })
}
