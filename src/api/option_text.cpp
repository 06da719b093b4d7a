#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/brackets.hpp"
#include "base/cells.hpp"
#include "base/names.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/option_table.hpp"

namespace pairfuse {
namespace {

[[noreturn]] void refuse(std::string_view option, std::string_view text, std::string_view cause) {
  throw InputError(fmt::format("{}: {} {}", option, in_quotes(text), cause));
}

void parse(std::string* value, std::string_view /*option*/, std::string_view text) { *value = text; }

void parse(bool* value, std::string_view option, std::string_view text) {
  const std::optional<bool> truth = text == "1" || text == "0" ? text == "1" : truth_value(text);
  if (!truth) refuse(option, text, "is neither true nor false");
  *value = *truth;
}

void parse(double* value, std::string_view option, std::string_view text) {
  const std::optional<double> number = plain_number(trimmed(text));
  if (!number) refuse(option, text, "is not a number");
  *value = *number;
}

template <std::signed_integral Integer>
void parse(Integer* value, std::string_view option, std::string_view text) {
  double number = 0;
  parse(&number, option, text);
  const double largest = std::min(0x1p53, static_cast<double>(std::numeric_limits<Integer>::max()));
  if (number != std::floor(number) || number < 0 || number > largest)
    refuse(option, text, fmt::format("is not a whole number from 0 to {:.0f}", largest));
  *value = static_cast<Integer>(number);
}

template <class T>
void parse(std::optional<T>* value, std::string_view option, std::string_view text) {
  parse(&value->emplace(), option, text);
}

template <class T>
void parse(std::vector<T>* values, std::string_view option, std::string_view text) {
  for (const std::string_view item : split_outside_brackets(text, ','))
    parse(&values->emplace_back(), option, item);
}

void parse(ColumnAmount value, std::string_view option, std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) refuse(option, text, "should be COL:VALUE");
  *value.column = trimmed(text.substr(0, colon));
  parse(value.amount, option, text.substr(colon + 1));
}

template <class T>
std::string text_of(const T* value) {
  return fmt::format("{}", *value);
}

template <class T>
std::string text_of(const std::optional<T>* value) {
  return *value ? text_of(&**value) : "";
}

template <class T>
std::string text_of(const std::vector<T>* values) {
  return fmt::format("{}", fmt::join(*values, ","));
}

std::string text_of(ColumnAmount value) {
  return (value.column->empty() ? "" : *value.column + ":") + text_of(value.amount);
}

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '-';
}

std::string_view leading(std::string_view text, bool (*belongs)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

/// The word that begins the text, if it is a value of the option.
std::string_view leading_value(const Option& option, std::string_view text) {
  std::string_view word = leading(text, [](char letter) {
    return is_word_letter(letter) || std::string_view(":.+").find(letter) != std::string_view::npos;
  });
  // These end a sentence or a clause.
  word = word.substr(0, word.find_last_not_of(":.") + 1);
  if (!option.check) return !option.placeholder.empty() && plain_number(word) ? word : "";
  try {
    option.check(std::string(word));
    return word;
  } catch (const InputError&) {
    return "";
  }
}

/// Rewrites the option that begins the text, if one does. Returns how many letters that took.
std::size_t respell_option(std::string_view text, const std::vector<Option>& table, const Spelling& spelling,
                           std::string& out) {
  const std::string_view name = leading(text.substr(2), is_word_letter);
  const std::size_t length = name.size() + 2;
  if (name.empty() || name.starts_with('-')) return 0;
  const auto negated = std::ranges::find(table, name.starts_with("no-") ? name.substr(3) : "", &Option::name);
  if (negated != table.end() && negated->has_negation) {
    out += spelling(negated->name, "false");
    return length;
  }
  // A front end may have options of its own.
  const auto option = std::ranges::find(table, name, &Option::name);
  const bool goes_on = option != table.end() && text.substr(length).starts_with(' ');
  const std::string_view value = goes_on ? leading_value(*option, text.substr(length + 1)) : "";
  out += spelling(name, value);
  return length + (value.empty() ? 0 : value.size() + 1);
}

/// Up to the closing quote, which unlike an apostrophe has no letter after it.
std::size_t quoted_length(std::string_view text) {
  for (std::size_t end = 2; end < text.size(); ++end) {
    if (text[end - 1] == '\'' && !is_word_letter(text[end])) return end;
  }
  return text.size();
}

}  // namespace

void parse_value(const OptionValue& value, std::string_view option, std::string_view text) {
  std::visit([&](auto place) { parse(place, option, text); }, value);
}

std::string value_text(const OptionValue& value) {
  return std::visit([](auto place) { return text_of(place); }, value);
}

std::string respell(std::string_view message, const Spelling& spelling) {
  Options options;
  ColumnRoles roles;
  const std::vector<Option> table = option_table(options, roles);
  std::string out;
  for (std::size_t at = 0; at < message.size();) {
    const std::string_view rest = message.substr(at);
    const bool begins_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '(';
    std::size_t taken =
        begins_word && rest.starts_with("--") ? respell_option(rest, table, spelling, out) : 0;
    if (taken == 0) {
      taken = begins_word && rest.starts_with('\'') ? quoted_length(rest) : 1;
      out += rest.substr(0, taken);
    }
    at += taken;
  }
  return out;
}

}  // namespace pairfuse
