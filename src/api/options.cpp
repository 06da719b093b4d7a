#include "pairfuse/options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/penalty.hpp"
#include "model/users_loss.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/option_table.hpp"
#include "select/communities.hpp"

namespace pairfuse {
namespace {

template <class T>
std::vector<double> numbers_in(const T* value) {
  if constexpr (std::is_arithmetic_v<T>) return {static_cast<double>(*value)};
  return {};
}

template <class T>
std::vector<double> numbers_in(const std::optional<T>* value) {
  return *value ? numbers_in(&**value) : std::vector<double>();
}

std::vector<double> numbers_in(const std::vector<double>* values) { return *values; }
std::vector<double> numbers_in(ColumnAmount value) { return numbers_in(value.amount); }

std::string in_words(const Option::Range& range) {
  if (std::isfinite(range.most)) return fmt::format("from {} to {}", range.least, range.most);
  if (range.excludes_least) return fmt::format("finite and above {}", range.least);
  return range.least == 0 ? "finite and not negative" : "finite";
}

void check_range(std::string_view name, const OptionValue& value, const Option::Range& range) {
  for (const double number : std::visit([](auto place) { return numbers_in(place); }, value)) {
    const bool is_above = range.excludes_least ? number > range.least : number >= range.least;
    if (!(is_above && number <= range.most && std::isfinite(number)))
      throw InputError(fmt::format("--{} must be {}, but is {}", name, in_words(range), number));
  }
}

void check_table(Options options, ColumnRoles roles) {
  Options default_options;
  ColumnRoles default_roles;
  const std::vector<Option> defaults = option_table(default_options, default_roles);
  std::vector<Option> given = option_table(options, roles);
  std::erase_if(given, [&](const Option& option) {
    return value_text(option.value) ==
           value_text(std::ranges::find(defaults, option.name, &Option::name)->value);
  });
  // The scopes look names up, so those are checked first.
  for (const Option& option : given) {
    if (option.check) option.check(value_text(option.value));
    check_range(option.name, option.value, option.range);
  }
  for (const Option& option : given) {
    for (const Option::Scope& scope : option.scopes) {
      if (!scope.holds(options))
        throw InputError(fmt::format("--{} applies only to {}", option.name, scope.words));
    }
  }
  check_range("concavity", &options.concavity,
              {.least = find_penalty(options.penalty).least_concavity, .excludes_least = true});
  const ModelInfo model = choose_model(options.model, options.loss);
  if (model.has_free_level && options.intercept != "varying" && options.intercept != "unit") {
    throw InputError(
        fmt::format("--intercept {} does not apply to --model {}, in which each unit has its own baseline",
                    options.intercept, model.name));
  }
  if (options.intercept == "unit" && !model.takes_unit_intercepts && !model.has_free_level)
    throw InputError("--intercept unit applies only to --model gaussian, binomial or poisson");
  if (options.communities && !has_communities())
    throw InputError(
        "--communities needs igraph, which this build lacks; the program has it if it is built with "
        "libigraph-dev installed");
}

}  // namespace

void validate(const Options& options) { check_table(options, {}); }

void validate(const Options& options, const ColumnRoles& roles) {
  check_table(options, roles);
  if (!roles.event.empty() && roles.status.empty() && choose_model(options.model, options.loss).has_status)
    throw InputError("--event names a label of the status here, so it needs --status");
  if (!roles.count.empty() && roles.category.empty()) throw InputError("--count needs --category");
  if (!roles.category.empty() && roles.unit.empty())
    throw InputError("--category needs --unit, to say which rows belong together");
  if (!roles.category.empty() && !roles.columns.empty())
    throw InputError("--category is for a long table and --columns for a wide one; give one of them");
}

}  // namespace pairfuse
