#include "io/stored_encoder.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "frame/spelling.hpp"

namespace pairfuse {

NLOHMANN_JSON_SERIALIZE_ENUM(Term::Kind, {{Term::Kind::number, "number"},
                                          {Term::Kind::factor, "factor"},
                                          {Term::Kind::yes_or_no, "yes_or_no"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Term, column, kind, levels, has_base_level)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Encoder, varying, shared, membership, has_shares, on_sphere)

namespace {

using Names = std::vector<std::string>;

// The roles that a prediction needs, by the names under which /model holds them.
constexpr std::array<std::pair<const char*, Names ColumnRoles::*>, 5> kListedRoles{
    {{"unit", &ColumnRoles::unit},
     {"varying", &ColumnRoles::varying},
     {"shared", &ColumnRoles::shared},
     {"membership", &ColumnRoles::membership},
     {"coordinates", &ColumnRoles::coordinates}}};
constexpr std::array<std::pair<const char*, std::string ColumnRoles::*>, 9> kSingleRoles{
    {{"response", &ColumnRoles::response},
     {"event", &ColumnRoles::event},
     {"time", &ColumnRoles::time},
     {"offset", &ColumnRoles::offset},
     {"exposure", &ColumnRoles::exposure},
     {"trials", &ColumnRoles::trials},
     {"weights", &ColumnRoles::weights},
     {"category", &ColumnRoles::category},
     {"count", &ColumnRoles::count}}};

/// Empty if the result is older than the dataset.
Names texts(const Hdf5Reader& file, const std::string& name) {
  if (!file.has(name)) return {};
  const std::vector<std::size_t> shape = file.shape(name);
  if (shape.size() != 1) file.refuse(name, "it is not a list");
  // An older result may spell a name otherwise than a table's cell is now read.
  Names names = file.texts(name, 0, shape[0]);
  std::ranges::transform(names, names.begin(), composed);
  return names;
}

std::string text(const Hdf5Reader& file, const std::string& name) {
  const Names all = texts(file, name);
  if (all.size() > 1) file.refuse(name, "it should hold one text");
  return all.empty() ? "" : all[0];
}

/// A result without /model/encoder has its terms only by name, with column=level for a dummy.
Terms terms_by_name(const Names& names, const Names& covariates, const Names& base_levels) {
  Terms terms;
  for (const std::string& name : names) {
    if (&name == names.data() && name == "intercept") continue;
    const auto covariate = std::ranges::find_if(covariates, [&](const std::string& column) {
      return caseless(name).starts_with(caseless(column) + "=");
    });
    if (covariate == covariates.end()) {
      terms.push_back({name});
      continue;
    }
    // The table may have spelt the column otherwise than the option did.
    std::size_t start = 0;
    for (auto signs = std::ranges::count(*covariate, '='); signs >= 0; --signs)
      start = name.find('=', start) + 1;
    const std::string column = name.substr(0, start - 1);
    if (terms.empty() || terms.back().column != column) {
      const auto base = std::ranges::find_if(
          base_levels, [&](const std::string& level) { return level.starts_with(column + "="); });
      terms.push_back({column, Term::Kind::factor, {base == base_levels.end() ? "" : base->substr(start)}});
    }
    terms.back().levels.push_back(name.substr(start));
  }
  return terms;
}

void read_terms(const Hdf5Reader& file, Encoder& encoder) {
  if (!file.has("model/encoder")) {
    const Names base_levels = texts(file, "model/base_levels");
    if (encoder.model.outcome == Outcome::response)
      encoder.varying = terms_by_name(texts(file, "terms"), encoder.roles.varying, base_levels);
    encoder.shared = terms_by_name(texts(file, "shared_terms"), encoder.roles.shared, base_levels);
    return;
  }
  try {
    nlohmann::json::parse(text(file, "model/encoder")).get_to(encoder);
  } catch (const nlohmann::json::exception&) {
    file.refuse("model/encoder", "it is damaged");
  }
  for (const Terms* terms : {&encoder.varying, &encoder.shared, &encoder.membership}) {
    for (const Term& term : *terms) {
      if (term.kind == Term::Kind::yes_or_no && term.levels.size() != 2)
        file.refuse("model/encoder", "it is damaged");
    }
  }
  if (encoder.on_sphere && encoder.roles.coordinates.size() != 2)
    file.refuse("model/encoder", "it is damaged");
}

}  // namespace

void write_encoder(Hdf5Writer& file, const Encoder& encoder) {
  const auto write = [&](const char* name, const Names& names) {
    file.write_texts(fmt::format("model/{}", name), file.once(names).size(),
                     [&](std::size_t k) { return names[k]; });
  };
  for (const auto& [name, role] : kListedRoles) write(name, encoder.roles.*role);
  for (const auto& [name, role] : kSingleRoles) write(name, {encoder.roles.*role});
  write("base_levels", encoder.base_levels());
  write("encoder", {nlohmann::json(encoder).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
}

Encoder read_encoder(const Hdf5Reader& file) {
  Encoder encoder{describe_model(text(file, "model/name"))};
  ColumnRoles& roles = encoder.roles;
  for (const auto& [name, role] : kListedRoles) roles.*role = texts(file, fmt::format("model/{}", name));
  for (const auto& [name, role] : kSingleRoles) roles.*role = text(file, fmt::format("model/{}", name));
  read_terms(file, encoder);
  // HDF5 input names no columns, so a table of new rows calls them as its datasets were called.
  if (roles.unit.empty() && roles.response.empty() && file.number("model", "named_units") != 0)
    roles.unit = {"unit"};
  if (encoder.model.outcome == Outcome::response) {
    encoder.outcomes = {roles.response.empty() ? "y" : roles.response};
  } else {
    encoder.outcomes = texts(file, "terms");
    if (encoder.model.outcome == Outcome::categories)
      encoder.outcomes.push_back(text(file, "model/reference"));
  }
  // A fit with --select none keeps no places, even if its graph was built on them.
  if (!file.has("places")) roles.coordinates.clear();
  return encoder;
}

}  // namespace pairfuse
