# flexmix's side of beside_flexmix.py. Arguments: the data, the family, the number of groups, and two files to write.
suppressMessages(library(flexmix))
given <- commandArgs(trailingOnly = TRUE)
panel <- read.csv(given[1])
formula <- if (given[2] == "binomial") cbind(y, 1 - y) ~ x | id else y ~ x | id
set.seed(1)
fits <- stepFlexmix(formula, data = panel, k = as.integer(given[3]) + -1:1, nrep = 3, verbose = FALSE,
                    model = FLXMRglm(family = given[2]), control = list(minprior = 0.02))
best <- getModel(fits, "BIC")
write.csv(data.frame(cluster = clusters(best)[!duplicated(panel$id)]), given[4], row.names = FALSE)

# Wald intervals from the observed information of the whole mixture.
tables <- suppressWarnings(refit(best))@components[[1]]
rows <- do.call(rbind, lapply(tables, function(table) table@.Data))
half_width <- qnorm(0.975) * rows[, 2]
write.csv(data.frame(cluster = rep(seq_along(tables), each = 2), lower = rows[, 1] - half_width,
                     upper = rows[, 1] + half_width), given[5], row.names = FALSE)
