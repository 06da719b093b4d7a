#pragma once

#include <functional>
#include <limits>
#include <string_view>
#include <variant>

#include "pairfuse/options.hpp"
#include "pairfuse/roles.hpp"

/// Every option of a fit, declared once for the parsers, the checks, the help and the checkpoints.
namespace pairfuse {

/// An amount of a column, written COL:VALUE.
struct ColumnAmount {
  std::string* column;
  std::optional<double>* amount;
};

/// Where an option's value is kept.
using OptionValue = std::variant<bool*, std::optional<bool>*, int*, std::optional<int>*, std::int64_t*,
                                 std::optional<std::int64_t>*, double*, std::optional<double>*, std::string*,
                                 std::vector<double>*, std::vector<std::string>*, ColumnAmount>;

/// Sets a value from its text. A list is split at commas outside brackets, and added to. Throws InputError,
/// naming `option`.
void parse_value(const OptionValue& value, std::string_view option, std::string_view text);
/// The text of a value, which is empty if it is unset.
std::string value_text(const OptionValue& value);

struct Option {
  /// The numbers allowed, all of which are finite.
  struct Range {
    double least = -std::numeric_limits<double>::infinity();
    double most = std::numeric_limits<double>::infinity();
    bool excludes_least = false;
  };
  /// Where an option may differ from its default.
  struct Scope {
    bool (*holds)(const Options&);
    std::string_view words;
  };

  std::string_view name;  ///< Without the leading dashes.
  OptionValue value;
  std::string_view placeholder;  ///< Empty for a switch.
  std::string_view help;         ///< Without the default, unless that has no text.
  Range range = {};
  /// Throws InputError for a word that is no value. Unset: any text will do.
  std::function<void(const std::string&)> check = nullptr;
  std::vector<Scope> scopes = {};
  /// A checkpoint resumes only with the same value.
  bool in_fingerprint = true;
  /// A switch that can also be turned off, by no-NAME.
  bool has_negation = false;
  std::string_view group = {};  ///< Its heading in the help.
};

/// The options in the order of the help, tied to these objects.
std::vector<Option> option_table(Options& options, ColumnRoles& roles);

/// Throws InputError, naming the option, unless the options and the roles make sense together.
void validate(const Options& options, const ColumnRoles& roles);

/// How a caller writes an option, and the value that follows it if that is not empty.
using Spelling = std::function<std::string(std::string_view name, std::string_view value)>;

/// The library's errors and notes write options as the command line does. This rewrites them, so that
/// `--select none` can become `select="none"`. A user's text, which is in quotes, is left alone.
std::string respell(std::string_view message, const Spelling& spelling);

}  // namespace pairfuse
