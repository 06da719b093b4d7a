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
Labels improved(const Atoms& atoms, const Labels& labels, double level, bool may_split) {
  const auto objective = [&](const Labels& found) {
    return atoms.deviance(found) / level + atoms.cost(found);
  };
  Labels kept = merged(atoms, labels, level);
  if (!may_split) return kept;
  // A border of its own must pay as a region does, or slivers would lie between borders that are really one.
  Labels own = propose_at(atoms, MergeTree(atoms, atoms.apart()), level);
  return objective(own) + atoms.rules.per_region < objective(kept) ? own : kept;
}

Labels intersection(const Atoms& atoms, const std::vector<Labels>& terms) {
  std::vector<Local> labels(atoms.size());
  for (const Labels& term : terms) {
    Numbering pairs;
    for (std::size_t atom = 0; atom < labels.size(); ++atom)
      labels[atom] = pairs(static_cast<Global>(labels[atom]) << 32 | term.of_atom[atom]);
  }
  return atoms.pieces(labels);
}

}  // namespace

TermRegions term_regions(const RegionProblem& problem, RegionSearch& search, double per_region,
                         bool may_split) {
  constexpr int kMostSweeps = 5;
  RegionCriterion& criterion = search.criterion();
  const RecordForm& form = criterion.form();
  const RecordForm scalar({.p = 1});
  const std::size_t p = form.shape().p;
  RegionFit start = search.best();
  start.noise.whitener = {};
  const double level = start.noise.long_run_variance();
  const UnitRecords units = criterion.weighted_records(start, true);
  const Partition partition = search.fine_partition(start);
  const Atoms joint(problem, form, units, partition);
  std::vector<Labels> terms(p, joint.on_atoms(problem.comm(), start.labels));
  Matrix departures(start.labels.size(), p,
                    take_rows(form.minimisers(joint.sums(terms[0])).values(), start.labels, p));
  double cost = 0;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const std::vector<Labels> before = terms;
    cost = 0;
    for (std::size_t term = 0; term < p; ++term) {
      Atoms atoms(problem, scalar, of_one_term(form, scalar, units, departures, term), partition);
      atoms.rules.per_region = per_region;
      terms[term] = improved(atoms, terms[term], level, may_split);
      cost += atoms.cost(terms[term]);
      const Matrix values = scalar.minimisers(atoms.sums(terms[term]));
      const std::vector<Local> labels = atoms.on_nodes(terms[term]);
      for (std::size_t node = 0; node < labels.size(); ++node)
        departures[node][term] = values[labels[node]][0];
    }
    if (terms == before) break;
  }
  const Labels regions = intersection(joint, terms);
  TermRegions found{criterion.score(joint.on_nodes(regions), regions.count, cost),
                    std::vector<Local>(regions.count * p)};
  for (std::size_t atom = 0; atom < joint.size(); ++atom) {
    for (std::size_t term = 0; term < p; ++term)
      found.of_region[regions.of_atom[atom] * p + term] = terms[term].of_atom[atom];
  }
  return found;
}

}  // namespace pairfuse
