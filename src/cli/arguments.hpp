#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pairfuse/option_table.hpp"

namespace pairfuse {

struct Encoding;

/// The options of one subcommand. It keeps CLI11, which is slow to compile, out of the headers.
class Arguments {
 public:
  Arguments(const std::string& command, const std::string& description, const std::string& examples);
  ~Arguments();
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  /// The heading in --help of the options that follow.
  void group(std::string title);

  /// An option with a value; a name without dashes is a positional argument. Lists are split at commas.
  template <class T>
  void add(const std::string& name, T& value, const std::string& placeholder, const std::string& help) {
    add_value(name, &value, placeholder, help);
  }
  /// An entry of the library's table, whose value is still its default.
  void add(const Option& option);
  /// The option added last must be given.
  void require();

  void flag(const std::string& name, bool& value, const std::string& help);
  /// --name and --no-name.
  void toggle(const std::string& name, OptionValue value, const std::string& help);

  /// Adds --config, which is read in the encoding that `encoding` has by then.
  void allow_config(const Encoding& encoding);

  /// Returns the help text if that was asked for. Throws InputError.
  std::optional<std::string> parse(std::vector<std::string> words);

  /// The path given with --config, or nothing.
  [[nodiscard]] const std::string& config() const;
  [[nodiscard]] bool given(const std::string& name) const;
  /// Each option's name, and its value as JSON.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> values() const;

 private:
  void add_value(const std::string& name, OptionValue value, const std::string& placeholder,
                 const std::string& help);

  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace pairfuse
