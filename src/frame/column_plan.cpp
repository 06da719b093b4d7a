#include "frame/column_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/names.hpp"
#include "frame/encoder.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/option_table.hpp"

namespace pairfuse {
namespace {

using Columns = ColumnPlan::Columns;

ColumnPlan::Column find_one(const Header& header, const std::string& name, std::string_view asker) {
  return name.empty() ? ColumnPlan::Column() : header.find(name, asker);
}

Columns find_all(const Header& header, const std::vector<std::string>& names, std::string_view asker) {
  Columns columns;
  std::set<std::size_t> seen;
  for (const std::string& name : names) {
    if (!seen.insert(columns.emplace_back(header.find(name, asker))).second)
      throw InputError(fmt::format("{}: {} is given twice", asker, in_quotes(name)));
  }
  return columns;
}

Columns joined(std::initializer_list<Columns> lists, std::initializer_list<ColumnPlan::Column> singles = {}) {
  Columns columns;
  for (const Columns& list : lists) columns.insert(columns.end(), list.begin(), list.end());
  for (const ColumnPlan::Column& column : singles) {
    if (column) columns.push_back(*column);
  }
  return columns;
}

Columns find_parts(const Header& header, const Terms& terms, std::string_view asker) {
  Columns columns;
  for (const Covariate* part : parts_of(terms)) columns.push_back(header.find(part->column, asker));
  return columns;
}

}  // namespace

ColumnPlan::ColumnPlan(const Header& header, const ColumnRoles& roles, const ModelInfo& model)
    : varying_terms(parse_terms(header, roles.varying, "--varying")),
      shared_terms(parse_terms(header, roles.shared, "--shared")),
      membership_terms(parse_terms(header, roles.membership, "--membership")),
      unit(find_all(header, roles.unit, "--unit")),
      values(find_all(header, roles.columns, "--columns")),
      varying(columns_of(varying_terms)),
      shared(columns_of(shared_terms)),
      coordinates(find_all(header, roles.coordinates, "--coordinates")),
      membership(columns_of(membership_terms)),
      time(find_one(header, roles.time, "--time")),
      category(find_one(header, roles.category, "--category")),
      count(find_one(header, roles.count, "--count")),
      response(find_one(header, roles.response, "--response")),
      status(find_one(header, roles.status, "--status")),
      offset(find_one(header, roles.offset, "--offset")),
      exposure(find_one(header, roles.exposure, "--exposure")),
      trials(find_one(header, roles.trials, "--trials")),
      weights(find_one(header, roles.weights, "--weights")),
      groups(find_one(header, roles.groups, "--groups")),
      truth(find_one(header, roles.truth, "--truth")),
      total(find_one(header, roles.total, "--min-total")),
      graph_key(find_one(header, header.has(roles.graph_key) ? roles.graph_key : "", "--graph")) {
  if (model.outcome == Outcome::response && !response) {
    throw InputError(fmt::format("--model {} needs --response{}", model.name,
                                 model.has_status ? ", which is the survival time" : ""));
  }
  if (response && std::ranges::count(joined({varying, shared, membership}), *response) > 0)
    throw InputError(
        fmt::format("{} is the response, so it cannot be a covariate", in_quotes(roles.response)));
  if (status && std::ranges::count(joined({varying, shared, membership}, {response}), *status) > 0)
    throw InputError(fmt::format("{} is the status, so it can be neither the time nor a covariate",
                                 in_quotes(roles.status)));
  if (offset && offset == exposure)
    throw InputError(fmt::format("{} is given as both --offset and --exposure", in_quotes(roles.offset)));
  find_needs(header.names().size(), model, roles.event);
  for (const auto* terms : {&varying_terms, &shared_terms, &membership_terms}) {
    for (const WrittenTerm& term : *terms) {
      for (const WrittenCovariate& part : term) {
        ColumnNeed& need = needs_[part.column];
        (part.form == WrittenCovariate::Form::factor ? need.texts : need.either) = true;
        need.is_term = true;
      }
    }
  }
  if (response || category || !values.empty()) return;
  candidates.emplace();
  for (std::size_t column = header.has_row_names() ? 1 : 0; column < needs_.size(); ++column) {
    ColumnNeed& need = needs_[column];
    if (need.any()) continue;
    need.either = true;
    candidates->push_back(column);
  }
}

ColumnPlan::ColumnPlan(const Header& header, const Encoder& encoder) {
  constexpr std::string_view kAsker = "which the fit used";
  const ColumnRoles& roles = encoder.roles;
  const auto if_there = [&](const std::string& name) {
    return find_one(header, header.has(name) ? name : "", kAsker);
  };
  const auto all_or_none = [&](const std::vector<std::string>& names) {
    const bool has_any =
        std::ranges::any_of(names, [&](const std::string& name) { return header.has(name); });
    return has_any ? find_all(header, names, kAsker) : Columns();
  };
  unit = all_or_none(roles.unit);
  coordinates = all_or_none(roles.coordinates);
  if (std::ranges::any_of(parts_of(encoder.membership),
                          [&](const Covariate* part) { return header.has(part->column); }))
    membership = find_parts(header, encoder.membership, kAsker);
  varying = find_parts(header, encoder.varying, kAsker);
  shared = find_parts(header, encoder.shared, kAsker);
  offset = find_one(header, roles.offset, kAsker);
  exposure = find_one(header, roles.exposure, kAsker);
  weights = if_there(roles.weights);
  time = if_there(roles.time);
  category = if_there(roles.category);
  if (category) count = find_one(header, roles.count, kAsker);
  if (encoder.model.outcome == Outcome::response) {
    response = if_there(encoder.outcomes.at(0));
    if (response) status = find_one(header, roles.status, kAsker);
    if (response) trials = find_one(header, roles.trials, kAsker);
  } else if (roles.category.empty()) {
    values = roles.coordinates.empty() ? find_all(header, encoder.outcomes, kAsker)
                                       : all_or_none(encoder.outcomes);
  }
  find_needs(header.names().size(), encoder.model, roles.event);
  const auto need_parts = [&](const Terms& terms, const Columns& columns) {
    const std::vector<const Covariate*> parts = parts_of(terms);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      // A level may look like a number in the few rows that are new.
      ColumnNeed& need = needs_[columns[k]];
      (parts[k]->kind == Covariate::Kind::factor ? need.texts : need.either) = true;
    }
  };
  need_parts(encoder.varying, varying);
  need_parts(encoder.shared, shared);
  need_parts(encoder.membership, membership);
}

void ColumnPlan::find_needs(std::size_t columns, const ModelInfo& model, const std::string& event) {
  needs_.resize(columns);
  const Columns numbers = joined({coordinates}, {count, offset, exposure, trials, weights, total});
  const Columns texts = joined({unit}, {category, groups, truth, graph_key});
  for (const std::size_t column : joined({values, numbers})) needs_[column].numbers = true;
  for (const std::size_t column : texts) needs_[column].texts = true;
  if (time) needs_[*time].either = true;
  if (status && response) needs_[*response].numbers = true;
  if (const Column labelled = status ? status : response) {
    ColumnNeed& need = needs_[*labelled];
    (!event.empty() ? need.texts : model.has_trials || status ? need.either : need.numbers) = true;
  }
  has_only_values_ = model.outcome == Outcome::values && numbers.empty() && texts.empty() && !time;
}

std::vector<std::string> ColumnPlan::names_in(ColumnRoles roles) {
  using Names = std::vector<std::string>;
  // The event is a label, not a column.
  roles.event.clear();
  Options options;
  Names names{roles.total};
  for (const Option& option : option_table(options, roles)) {
    if (option.group != "Columns") continue;
    if (const auto* name = std::get_if<std::string*>(&option.value)) names.push_back(**name);
    if (const auto* list = std::get_if<Names*>(&option.value))
      std::ranges::copy(**list, std::back_inserter(names));
  }
  std::erase(names, "");
  return names;
}

Columns ColumnPlan::needed_for_prediction() const { return joined({varying, shared}, {offset, exposure}); }

Columns ColumnPlan::needed_by_rows() const {
  return joined({varying, shared}, {response, status, time, offset, exposure, trials, weights});
}

}  // namespace pairfuse
