# One fit through the R package, for whole_runs.py: Rscript package_call.R DATA.csv [option=value]...
# Prints the summary as JSON, with the seconds from the call to the labels as `call`.
library(pairfuse)

words <- commandArgs(trailingOnly = TRUE)
frame <- utils::read.csv(words[1], colClasses = "numeric")
options <- as.list(stats::setNames(sub("^[^=]*=", "", words[-1]), chartr("-", "_", sub("=.*", "", words[-1]))))
lists <- names(options) %in% c("varying", "shared", "columns")
options[lists] <- strsplit(as.character(options[lists]), ",")
start <- Sys.time()
fit <- do.call(pairfuse, c(list(data = quote(frame), quiet = TRUE), options))
stopifnot(length(clusters(fit)) > 0)
call <- as.numeric(Sys.time() - start, units = "secs")
cat(jsonlite::toJSON(c(fit$details, call = call), auto_unbox = TRUE, digits = NA, null = "null"))
