# Makes times.csv, and in coxph.csv its fit by R's survival. Run it in this folder.
library(survival)
set.seed(1)
times <- data.frame(unit = rep(1:16, each = 8), x = round(rnorm(128), 2), z = round(rnorm(128), 2))
times$group <- (times$unit - 1) %% 2
event <- rexp(128, exp(times$unit / 8 + (1 - 1.8 * times$group) * times$x + 0.4 * times$z))
censoring <- rexp(128)
times$y <- ceiling(8 * pmin(event, censoring)) # Whole numbers, so that many are tied.
times$status <- as.integer(event <= censoring)
times$w <- sample(c(0.5, 1, 2), 128, replace = TRUE)
write.csv(times, "times.csv", row.names = FALSE, quote = FALSE)

fit <- function(weighted) {
  times$w <- if (weighted) times$w else 1
  model <- coxph(Surv(y, status) ~ I(x * (1 - group)) + I(x * group) + z + strata(unit), times,
    weights = w, cluster = unit, ties = "efron", control = coxph.control(eps = 1e-11)
  )
  data.frame(weighted, estimate = coef(model), std_error = sqrt(diag(vcov(model))))
}
write.csv(rbind(fit(FALSE), fit(TRUE)), "coxph.csv", row.names = FALSE, quote = FALSE)
