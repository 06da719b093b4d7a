#pragma once

#include <map>
#include <string>
#include <vector>

namespace pairfuse {

/// The names of a table's columns. A name matches exactly or, failing that, in any letter case.
class Header {
 public:
  /// `source` is what messages call the table.
  Header(std::string source, std::vector<std::string> names);

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool has(const std::string& name) const;
  /// Throws InputError unless one column has the name. `asker` is what asked for it.
  [[nodiscard]] std::size_t find(const std::string& name, std::string_view asker) const;
  /// Whether the first column is the row names that R and pandas write.
  [[nodiscard]] bool has_row_names() const;

 private:
  std::string source_;
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> by_caseless_name_;
};

/// The words of a name in lower case: `CustomerID` and `customer_id` both have "customer" and "id".
std::vector<std::string> words_of(std::string_view name);

}  // namespace pairfuse
