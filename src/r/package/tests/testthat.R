library(testthat)
library(pairfuse)

test_check("pairfuse")
