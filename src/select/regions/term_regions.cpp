#include "select/regions/term_regions.hpp"

#include "model/forms.hpp"
#include "select/regions/proposals.hpp"

namespace pairfuse {
namespace {

/// The units' deviances in one coefficient, with the others at `departures`, which has a row per node.
UnitRecords of_one_term(const RecordForm& form, const RecordForm& scalar, const UnitRecords& units,
                        const Matrix& departures, std::size_t term) {
  const std::size_t p = form.shape().p;
  UnitRecords found{Matrix(units.records.rows(), scalar.width()), units.squares, units.values};
  std::vector<double> direction(p);
  std::vector<double> column(p);
  direction[term] = 1;
  with_form(form.shape(), [&](const auto& curvature) {
    for (std::size_t node = 0; node < departures.rows(); ++node) {
      const double* record = units.records[node];
      curvature.multiply(record + p, direction.data(), column.data());
      const double of_others =
          dot(column.data(), departures[node], p) - column[term] * departures[node][term];
      std::ranges::copy(
          std::array{record[term] - of_others, column[term], record[form.size_at()], record[form.total_at()]},
          found.records[node]);
    }
  });
  return found;
}

/// The regions of one coefficient, from those that it has so far.
Labels improved(const Blocks& blocks, const Labels& labels, double level, bool may_split) {
  const auto objective = [&](const Labels& found) {
    return blocks.deviance(found) / level + blocks.cost(found);
  };
  Labels kept = merged(blocks, labels, level);
  if (!may_split) return kept;
  // A border of its own must pay as a region does, or slivers would lie between borders that are really one.
  Labels own = propose_at(blocks, MergeTree(blocks, blocks.apart()), level);
  return objective(own) + blocks.rules.per_region < objective(kept) ? own : kept;
}

Labels intersection(const Blocks& blocks, const std::vector<Labels>& terms) {
  std::vector<Local> labels(blocks.size());
  for (const Labels& term : terms) {
    Numbering pairs;
    for (std::size_t block = 0; block < labels.size(); ++block)
      labels[block] = pairs(static_cast<Global>(labels[block]) << 32 | term.of_block[block]);
  }
  return blocks.pieces(labels);
}

}  // namespace

TermRegions term_regions(const RegionProblem& problem, RegionSearch& search, double per_region,
                         bool may_split) {
  constexpr int kMostSweeps = 5;
  const RecordForm& form = search.loss().form();
  const RecordForm scalar({.p = 1});
  const std::size_t p = form.shape().p;
  RegionFit start = search.best();
  start.noise.whitener = {};
  const double level = start.noise.long_run_variance();
  const UnitRecords units = search.loss().records(start, Weighting::full);
  const Partition partition = search.fine_partition(start);
  const Blocks joint(problem, form, units, partition);
  std::vector<Labels> terms(p, joint.on_blocks(problem.comm(), start.labels));
  Matrix departures(start.labels.size(), p,
                    take_rows(form.minimisers(joint.sums(terms[0])).values(), start.labels, p));
  double cost = 0;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const std::vector<Labels> before = terms;
    cost = 0;
    for (std::size_t term = 0; term < p; ++term) {
      Blocks blocks(problem, scalar, of_one_term(form, scalar, units, departures, term), partition);
      blocks.rules.per_region = per_region;
      terms[term] = improved(blocks, terms[term], level, may_split);
      cost += blocks.cost(terms[term]);
      const Matrix values = scalar.minimisers(blocks.sums(terms[term]));
      const std::vector<Local> labels = blocks.on_nodes(terms[term]);
      for (std::size_t node = 0; node < labels.size(); ++node)
        departures[node][term] = values[labels[node]][0];
    }
    if (terms == before) break;
  }
  const Labels regions = intersection(joint, terms);
  TermRegions found{search.criterion().score(joint.on_nodes(regions), regions.count, cost),
                    std::vector<Local>(regions.count * p)};
  for (std::size_t block = 0; block < joint.size(); ++block) {
    for (std::size_t term = 0; term < p; ++term)
      found.of_region[regions.of_block[block] * p + term] = terms[term].of_block[block];
  }
  return found;
}

}  // namespace pairfuse
