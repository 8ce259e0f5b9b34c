# Runs the command, and turns what it says into progress, warnings and errors.

fail <- function(...) stop(errorCondition(paste0(...), class = "cofactor_error"))

warn <- function(...) warning(warningCondition(paste0(...), class = "cofactor_warning"))

find_command <- function() {
  path <- Sys.which("cofactor")
  if (!nzchar(path)) {
    fail(
      "the cofactor command is not on the PATH. In Cofactor's source folder, run `./quickstart` ",
      "or `pip install .`; then add the command's folder, as with\n",
      "  Sys.setenv(PATH = paste0(\"/path/to/cofactor/build:\", Sys.getenv(\"PATH\")))"
    )
  }
  unname(path)
}

# Adds how the options that a message advises are spelt here.
with_arguments <- function(text) {
  found <- regmatches(text, gregexpr("(?<![\\w-])--[a-z][a-z-]+", text, perl = TRUE))[[1]]
  found <- setdiff(found, c("--help", "--set"))
  if (length(found) == 0) return(text)
  spelt <- paste0(found, " is ", chartr("-", "_", substring(found, 3)), " =", collapse = ", ")
  paste0(text, "\n(In R, ", spelt, ")")
}

# The bar is redrawn in place, so only what follows its last clearing of a line counts.
without_bars <- function(text) gsub("[^\n]*\r\033\\[K", "", text)

# Standard error as notes, warnings and an error. Indented lines belong to the one above.
sort_messages <- function(text) {
  lines <- strsplit(without_bars(text), "\n", fixed = TRUE)[[1]]
  is_a <- function(kind, x) grepl(paste0("^(cofactor: |[^\n]+:\\d+:\\d+: )?", kind, ": "), x)
  of_error <- cumsum(is_a("error", lines)) > 0
  others <- lines[!of_error & nzchar(lines)]
  others <- vapply(split(others, cumsum(!startsWith(others, " "))), paste, "", collapse = "\n")
  list(
    notes = unname(others[!is_a("warning", others)]),
    warnings = sub("^cofactor: warning: ", "", others[is_a("warning", others)]),
    error = sub("^cofactor: error: ", "", paste(lines[of_error], collapse = "\n"))
  )
}

# Shows the last line heard in place of `shown`, and returns it.
show_progress <- function(heard, shown) {
  lines <- strsplit(without_bars(heard), "\n", fixed = TRUE)[[1]]
  line <- strtrim(c("", lines)[length(lines) + 1], getOption("width") - 1)
  if (line != shown) cat("\r", formatC(line, width = -nchar(shown)), sep = "", file = stderr())
  line
}

# Reads standard error until the child has ended. An interrupt asks it to stop; a second insists.
listen <- function(child, tidy, progress) {
  heard <- shown <- ""
  interrupted <- FALSE
  due <- Sys.time() + 0.3
  on.exit(if (nzchar(shown)) cat("\r", strrep(" ", nchar(shown)), "\r", sep = "", file = stderr()))
  ask_to_stop <- function(condition) {
    if (interrupted) return()
    interrupted <<- TRUE
    child$interrupt()
    tryInvokeRestart("resume")
  }
  withCallingHandlers(interrupt = ask_to_stop, {
    while (child$is_incomplete_error()) {
      child$poll_io(200)
      heard <- tidy(without_bars(paste0(heard, child$read_error())))
      if (progress && Sys.time() > due) shown <- show_progress(heard, shown)
    }
    child$wait()
  })
  c(sort_messages(heard), interrupted = interrupted)
}

# Runs `cofactor WORDS...`. `tidy` rewrites its messages.
run_command <- function(words, tidy = identity, progress = FALSE, keep_interrupted = FALSE) {
  output <- tempfile("cofactor-")
  child <- processx::process$new(
    find_command(), words,
    stdout = output, stderr = "|", encoding = "UTF-8",
    env = c("current", COFACTOR_BAR = as.character(as.integer(progress)))
  )
  on.exit({
    child$kill()
    unlink(output)
  })
  outcome <- listen(child, tidy, progress)
  status <- child$get_exit_status()
  for (text in outcome$warnings) warn(with_arguments(text))
  if (outcome$interrupted) {
    if (!keep_interrupted || !any(grepl("saved in", outcome$notes))) fail("interrupted")
  } else if (status != 0) {
    if (!nzchar(outcome$error)) fail("the cofactor command ended with status ", status)
    fail(with_arguments(outcome$error))
  }
  c(outcome, list(output = readLines(output, encoding = "UTF-8")))
}
