# The command must be on the PATH.
library(cofactor)
Sys.setenv(OMP_NUM_THREADS = 1)
before <- list.files(tempdir())

refuses <- function(expression, pattern) {
  said <- tryCatch(expression, cofactor_error = conditionMessage)
  if (!is.character(said) || !grepl(pattern, said)) stop("not refused with '", pattern, "'")
}
objective <- function(fit) fit$summary$objective$value

set.seed(1)
x <- matrix(rnorm(160), 80, dimnames = list(sample(500, 80), NULL))
view <- function(prefix, width) {
  cells <- x %*% matrix(rnorm(2 * width), 2) + rnorm(80 * width, sd = 0.5)
  stats::setNames(as.data.frame(cells), paste0(prefix, seq_len(width)))
}
a <- view("a", 6)
b <- view("b", 5)

# The likelihood and its tests agree with factanal's.
one <- cofactor("fa", a, k = 1)
two <- cofactor("fa", a, k = 2)
peer <- lapply(1:2, function(k) factanal(a, k))
test <- anova(two, one)
stopifnot(
  identical(rownames(test), c("one", "two")),
  test$Df[2] == peer[[1]]$dof - peer[[2]]$dof,
  abs(test$Chisq[2] - 80 * (peer[[1]]$criteria[[1]] - peer[[2]]$criteria[[1]])) < 0.01,
  all.equal(c(AIC(two), BIC(two)), unlist(summary(two)$statistics[c("aic", "bic")], FALSE, FALSE)),
  identical(dimnames(coef(two)), list(names(a), c("x.1", "x.2")))
)

# Rows are joined by name, and come back under it. Containers do not matter.
fit <- cofactor("fa", list(a = a, b = b[80:1, ]))
same <- cofactor("fa", list(a = Matrix::Matrix(as.matrix(a), sparse = TRUE), b = as.matrix(b)))
guess <- predict(fit, a[9:2, 6:1], target = "b", sd = TRUE)
stopifnot(
  identical(predict(fit), predict(same)),
  identical(rownames(predict(fit)), rownames(a)),
  identical(dimnames(guess$mean), dimnames(b[9:2, ])),
  mean(abs(guess$mean - b[9:2, ]) < 2 * guess$sd) > 0.8,
  all(predict(fit, unname(as.matrix(a[9:2, ])), "b") == guess$mean),
  all.equal(cofactor_score(fit, list(a = a, b = b))$log_density, c(logLik(fit))),
  nrow(cofactor_select(fit, "a", "b", top = 3)$columns) == 3,
  identical(dim(simulate(fit, 7)$b), c(7L, 5L)),
  any(grepl("x.1", capture.output(summary(fit)))), any(grepl("80 rows", capture.output(fit)))
)
refuses(anova(one, fit), "different data")

# Gaps are filled, and the other cells return exactly.
gappy <- a
gappy[cbind(1:6, 1:6)] <- NA
filled <- as.matrix(cofactor_impute(fit, list(a = gappy))$a)
stopifnot(!anyNA(filled), all(filled == gappy, na.rm = TRUE))

# A factor of numbers is a category, as an input and as a result.
model <- "model m {
  view a, kind
  input u
  latent x[2]
  a ~ normal(linear(x, u), noise = diagonal)
  kind ~ categorical(linear(x))
}"
kind <- data.frame(kind = factor(x[, 1] > 0, labels = c("20", "10")), row.names = rownames(a))
u <- data.frame(site = factor(1:80 %% 3), day = as.Date("2024-01-01") + 1:80 %% 7)
rownames(u) <- rownames(a)
labelled <- cofactor(model, list(a = a, kind = kind, u = u))
guess <- predict(labelled, list(a = a, u = u), "kind")$kind
stopifnot(
  sum(grepl("site", colnames(coef(labelled, "a")))) > 1,
  sum(grepl("day", colnames(coef(labelled, "a")))) == 1,
  identical(levels(guess), c("20", "10")), mean(guess == kind$kind) > 0.7
)
refuses(logLik(labelled), "maximum-likelihood")

# Faults and slips.
refuses(cofactor(sub("linear", "lineer", model), a), "^model.cof:5:14: .*\\^~")
with_ids <- data.frame(patient = as.numeric(rownames(a)) * 1e5, a, row.names = NULL)
refuses(cofactor("fa", with_ids), "^y: column 'patient'")
stopifnot(objective(cofactor("fa", with_ids, id = "patient")) == objective(two))
said <- tryCatch(cofactor("fa", cbind(a, same = 1)), cofactor_warning = conditionMessage)
stopifnot(grepl("only one value", said))

ranking <- cofactor_compare("fa", list(a = a, b = b), "b", k = 1:2, folds = 2, no_baselines = TRUE)
stopifnot(nrow(ranking$table) == 2, !grepl("k=1", ranking$best))

hidden <- b
rownames(hidden)[1:20] <- paste0("u", 1:20)
pairs <- cofactor_align("fa", list(a = a, b = hidden))$pairs
stopifnot(identical(rownames(pairs), rownames(a)), pairs$match[21:80] == rownames(a)[21:80])

path <- tempfile(fileext = ".h5")
writeLines("precious", path)
refuses(cofactor_save(fit, path), "force")
cofactor_save(fit, path, force = TRUE)
stopifnot(identical(coef(cofactor_load(path)), coef(fit)))
unlink(path)

pdf(NULL)
plot(fit)
plot(fit, "loadings", view = "b")
plot(fit, "trace")
plot(fit, "latents", labels = kind, dimensions = c("x.2", "x.1"))
stopifnot(all.equal(par("usr")[1:2], extendrange(predict(fit)$x.2, f = 0.04)))

stopifnot(identical(list.files(tempdir()), before))
search <- Sys.getenv("PATH")
Sys.setenv(PATH = "/nonexistent")
refuses(cofactor("fa", a), "not on the PATH")
Sys.setenv(PATH = search)
