# Graphs as R has them, as the library's lists of edges.

edge_list <- function(from, to, weights = NULL, names = NULL, nodes = NULL) {
  if (!is.null(weights) && !is.numeric(weights) && !is.logical(weights)) fail("`graph`: the weights must be numbers")
  list(from = as.integer(from), to = as.integer(to), weights = as.double(weights), names = names, nodes = nodes)
}

edges_of_neighbours <- function(neighbours, weights = NULL) {
  # A region without neighbours has the one entry 0.
  to <- unlist(neighbours, use.names = FALSE)
  from <- rep(seq_along(neighbours), lengths(neighbours))
  edge_list(from[to != 0], to[to != 0], unlist(weights), attr(neighbours, "region.id"), length(neighbours))
}

edges_of_matrix <- function(graph) {
  if (nrow(graph) != ncol(graph)) {
    fail("`graph`: a matrix must be square, with a row for each unit; give a list of edges as a data frame")
  }
  if (anyNA(graph)) fail("`graph`: the matrix has missing values")
  ends <- if (isS4(graph)) Matrix::which(graph != 0, arr.ind = TRUE) else which(graph != 0, arr.ind = TRUE)
  edge_list(ends[, 1], ends[, 2], graph[ends], rownames(graph), nrow(graph))
}

edges_of_table <- function(graph, are_rows) {
  columns <- core(C_edge_columns, names(graph))
  for (note in columns$notes) message(note)
  weights <- if (length(columns$weight) > 0) graph[[columns$weight]]
  ends <- lapply(columns$ends, function(k) if (is.factor(graph[[k]])) as.character(graph[[k]]) else graph[[k]])
  if (are_rows && is.numeric(ends[[1]]) && is.numeric(ends[[2]])) {
    return(edge_list(ends[[1]], ends[[2]], weights))
  }
  names <- unique(c(ends[[1]], ends[[2]]))
  names <- names[!is.na(names)]
  edge_list(match(ends[[1]], names), match(ends[[2]], names), weights, names)
}

edges_of <- function(graph, are_rows) {
  if (inherits(graph, "listw")) {
    edges_of_neighbours(graph$neighbours, graph$weights)
  } else if (inherits(graph, "nb")) {
    edges_of_neighbours(graph)
  } else if (is.data.frame(graph)) {
    edges_of_table(graph, are_rows)
  } else if (is.matrix(graph) || inherits(graph, "Matrix")) {
    edges_of_matrix(graph)
  } else {
    fail("`graph` must be a string, a neighbour list, a square matrix or a data frame of edges")
  }
}

# Whether the names of regions, or of a matrix's rows, say which units they are. Often they are only their numbers.
names_units <- function(names, units, are_rows) {
  names <- as.character(names)
  units <- unique(units)
  places <- match(units, if (is.numeric(units)) suppressWarnings(as.numeric(names)) else names)
  are_numbers <- all(names == seq_along(names)) || all(names == seq_along(names) - 1L)
  # Row names may be left over from sorting, or have been renewed since.
  if (are_rows) {
    return(!are_numbers && !anyNA(places) && !identical(units, as.character(seq_along(units))))
  }
  if (!are_numbers) {
    return(!all(is.na(places)))
  }
  if (anyNA(places)) {
    return(FALSE)
  }
  if (is.unsorted(places)) message("`graph`: node k is taken to be the unit named k, and not the k-th in the data")
  TRUE
}

# `unit` has the columns of `frame` that name its units, and only the rows `kept` are fitted, if that is given.
library_graph <- function(graph, frame, unit, kept) {
  edges <- edges_of(graph, are_rows = length(unit) == 0)
  keys <- if (length(unit) == 0) row.names(frame) else if (length(unit) == 1) frame[[unit]]
  is_by_name <- is.null(edges$nodes) || (!is.null(keys) && names_units(edges$names, keys, length(unit) == 0))
  if (!is_by_name) edges["names"] <- list(NULL)
  if (!is.null(edges$names) && length(unit) > 0) {
    return(with_text_names(edges))
  }
  if (!is.null(edges$names)) edges <- moved_nodes(edges, match(edges$names, keys), is.null(edges$nodes))
  if (is.null(kept)) {
    return(edges)
  }
  if (is.null(keys)) keys <- do.call(paste, c(unname(frame[unit]), sep = "\r"))
  units <- unique(keys)
  if (!is.null(edges$nodes) && edges$nodes != length(units)) {
    fail("`graph`: it has ", edges$nodes, " nodes, but the data have ", length(units), " units")
  }
  moved_nodes(edges, match(units, unique(keys[kept])), FALSE)
}

with_text_names <- function(edges) {
  edges$names <- if (is.numeric(edges$names)) sprintf("%.15g", edges$names) else as.character(edges$names)
  edges["nodes"] <- list(NULL)
  edges
}

# Gives node k the number `places[k]`. Where that is NA, its edges are left out, unless that `is_an_error`.
moved_nodes <- function(edges, places, is_an_error) {
  if (is_an_error && anyNA(places)) fail("`graph`: no row is named '", edges$names[is.na(places)][[1]], "'")
  if (!all(c(edges$from, edges$to) %in% seq_along(places))) {
    fail("`graph`: an edge has an end that is missing, or is none of the ", length(places), " nodes")
  }
  stays <- !is.na(places[edges$from] + places[edges$to])
  edge_list(places[edges$from][stays], places[edges$to][stays], if (length(edges$weights) > 0) edges$weights[stays])
}
