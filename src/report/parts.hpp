#pragma once

#include "report/digest.hpp"

/// The parts of the page, as HTML. One that does not apply to the run is empty. None communicates.
namespace pairfuse::report {

std::string headline(const Digest& digest);
std::string finding(const Digest& digest);

std::string cluster_sizes(const Digest& digest);
std::string heat_map(const Digest& digest);
std::string projection(const Digest& digest);
std::string curves(const Digest& digest);

std::string series(const Digest& digest);
std::string maps(const Digest& digest);
std::string images(const Digest& digest);

std::string estimates(const Digest& digest);
std::string shared_estimates(const Digest& digest);
std::string rate_table(const Digest& digest);

std::string evidence(const Digest& digest);
std::string pair_distances(const Digest& digest);

std::string path_scores(const Digest& digest);
std::string coefficient_paths(const Digest& digest);
std::string convergence(const Digest& digest);
std::string dendrogram(const Digest& digest);

std::string baseline(const Digest& digest);
std::string flagged_units(const Digest& digest);
std::string time_by_rank(const Digest& digest);
std::string command(const Digest& digest);

}  // namespace pairfuse::report
