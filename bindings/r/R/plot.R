plot.cofactor <- function(x, which = c("relevance", "latents", "loadings", "trace"), labels = NULL,
                          dimensions = NULL, view = NULL, ...) {
  switch(match.arg(which),
    relevance = plot_relevance(x, ...),
    latents = plot_latents(x, labels, dimensions, ...),
    loadings = plot_loadings(x, view, ...),
    trace = plot_trace(x, ...)
  )
  invisible(x)
}

# Calls a plotting function, letting the user's arguments override ours.
draw <- function(painter, ours, ...) do.call(painter, utils::modifyList(ours, list(...)))

plot_relevance <- function(fit, ...) {
  relevance <- t(cofactor_export(fit)$relevance[-(1:2)])
  draw(graphics::barplot, ..., ours = list(
    height = relevance, beside = TRUE, las = 2, border = NA, legend.text = TRUE,
    col = grDevices::hcl.colors(nrow(relevance), "Dark 3"), args.legend = list(bty = "n"),
    ylim = c(0, 1.2 * max(relevance)), ylab = "share of the view's variance"
  ))
}

plot_latents <- function(fit, labels, dimensions, ...) {
  tables <- cofactor_export(fit)
  latents <- cbind(tables$latents, row = seq_len(nrow(tables$latents)))
  if (is.null(dimensions)) dimensions <- c(order(-rowSums(tables$relevance[-(1:2)])), ncol(latents))
  points <- latents[dimensions[1:2]]
  if (is.data.frame(labels)) labels <- stats::setNames(labels[[1]], rownames(labels))
  if (!is.null(names(labels))) labels <- labels[match(rownames(points), names(labels))]
  if (!length(labels) %in% c(0, nrow(points))) fail("labels need names, or one value for each row")
  is_scale <- is.numeric(labels) && length(unique(labels)) > 10
  groups <- if (is_scale) cut(labels, 5) else factor(labels)
  colours <- grDevices::hcl.colors(max(nlevels(groups), 1), "Dark 3")
  draw(graphics::plot, ..., ours = list(
    x = points[[1]], y = points[[2]], xlab = names(points)[1], ylab = names(points)[2], pch = 20,
    col = if (is.null(labels)) colours else ifelse(is.na(groups), "grey", colours[groups])
  ))
  if (!is.null(labels)) graphics::legend("topright", levels(groups), col = colours, pch = 20)
}

# The columns with the largest loadings: red for positive, and blue for negative.
plot_loadings <- function(fit, view, top = 30, ...) {
  loadings <- coef(fit, view)
  if (is.list(loadings)) loadings <- loadings[[1]]
  largest <- rank(-apply(abs(loadings), 1, max), ties.method = "first") <= top
  shown <- t(loadings[rev(which(largest)), , drop = FALSE])
  room <- function(names, size) max(graphics::strwidth(names, "inches", cex = size)) + 0.4
  old <- graphics::par(mai = c(room(rownames(shown), 1), room(colnames(shown), 0.7), 0.6, 0.3))
  on.exit(graphics::par(old))
  draw(graphics::image, ..., ours = list(
    x = 0:nrow(shown) + 0.5, y = 0:ncol(shown) + 0.5, z = shown, axes = FALSE, xlab = "", ylab = "",
    zlim = c(-1, 1) * max(abs(shown)), col = grDevices::hcl.colors(51, "Blue-Red 3")
  ))
  graphics::axis(1, seq_len(nrow(shown)), rownames(shown), tick = FALSE, las = 2)
  graphics::axis(2, seq_len(ncol(shown)), colnames(shown), tick = FALSE, las = 1, cex.axis = 0.7)
}

plot_trace <- function(fit, ...) {
  trace <- read_stored(fit, "trace")
  draw(graphics::plot, ..., ours = list(
    x = trace[2, ], y = trace[3, ], type = "o", pch = 20,
    xlab = "evaluations", ylab = fit$summary$objective$kind
  ))
}
