#include "io/stored_encoder.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "frame/spelling.hpp"

namespace pairfuse {

using Kind = Covariate::Kind;

NLOHMANN_JSON_SERIALIZE_ENUM(Kind, {{Kind::number, "number"},
                                    {Kind::factor, "factor"},
                                    {Kind::yes_or_no, "yes_or_no"},
                                    {Kind::poly, "poly"},
                                    {Kind::spline, "spline"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Polynomials, centres, norms)

void to_json(nlohmann::json& json, const Covariate& part) {
  json = {{"column", part.column},
          {"kind", part.kind},
          {"levels", part.levels},
          {"has_base_level", part.has_base_level}};
  if (part.kind == Kind::poly) json["polynomials"] = part.polynomials;
  if (part.kind == Kind::spline) json["knots"] = part.knots;
}

void from_json(const nlohmann::json& json, Covariate& part) {
  part = {json.at("column"), json.at("kind"), json.at("levels"), json.at("has_base_level")};
  if (part.kind == Kind::poly) json.at("polynomials").get_to(part.polynomials);
  if (part.kind == Kind::spline) json.at("knots").get_to(part.knots);
}

void to_json(nlohmann::json& json, const Term& term) {
  json = term.parts[0];
  if (term.parts.size() > 1) json = {{"product", term.parts}, {"has_base_cell", term.has_base_cell}};
}

void from_json(const nlohmann::json& json, Term& term) {
  json.value("product", nlohmann::json::array({json})).get_to(term.parts);
  term.has_base_cell = json.value("has_base_cell", false);
}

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
constexpr std::array<std::pair<const char*, std::string ColumnRoles::*>, 10> kSingleRoles{
    {{"response", &ColumnRoles::response},
     {"event", &ColumnRoles::event},
     {"status", &ColumnRoles::status},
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
      terms.emplace_back(name);
      continue;
    }
    // The table may have spelt the column otherwise than the option did.
    std::size_t start = 0;
    for (auto signs = std::ranges::count(*covariate, '='); signs >= 0; --signs)
      start = name.find('=', start) + 1;
    const std::string column = name.substr(0, start - 1);
    if (terms.empty() || terms.back().parts[0].column != column) {
      const auto base = std::ranges::find_if(
          base_levels, [&](const std::string& level) { return level.starts_with(column + "="); });
      terms.emplace_back().parts = {
          {column, Kind::factor, {base == base_levels.end() ? "" : base->substr(start)}}};
    }
    terms.back().parts[0].levels.push_back(name.substr(start));
  }
  return terms;
}

bool is_whole(const Covariate& part) {
  if (part.kind == Kind::yes_or_no) return part.levels.size() == 2;
  if (part.kind == Kind::factor) return part.levels.size() > (part.has_base_level ? 1 : 0);
  const auto& [centres, norms] = part.polynomials;
  if (part.kind == Kind::poly && (centres.empty() || norms.size() != centres.size() + 1)) return false;
  if (part.kind == Kind::spline && part.knots.size() < 2) return false;
  return part.levels.empty() &&
         std::ranges::adjacent_find(part.knots, std::greater_equal()) == part.knots.end();
}

bool is_whole_term(const Term& term) {
  return !term.parts.empty() && std::ranges::all_of(term.parts, is_whole) &&
         term.width() <= kMostRegressionTerms;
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
    if (!std::ranges::all_of(*terms, is_whole_term)) file.refuse("model/encoder", "it is damaged");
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
