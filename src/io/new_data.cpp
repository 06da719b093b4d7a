#include "io/new_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "base/rows.hpp"
#include "io/columns.hpp"
#include "io/covariates.hpp"
#include "io/edge_input.hpp"
#include "io/numbers.hpp"
#include "io/spelling.hpp"
#include "io/text_file.hpp"
#include "io/unit_columns.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Rows in file order, with NaN for an outcome that is not given.
struct FileRows {
  Rows rows;
  Matrix coordinates;
  std::vector<std::string> names;
  std::vector<Global> unit_of_row;
  bool has_names = false;
};

void set_column(Matrix& matrix, std::size_t column, const std::vector<double>& values) {
  for (std::size_t row = 0; row < matrix.rows(); ++row) matrix[row][column] = values[row];
}

/// Where the level begins in a dummy's name, column=level. The fit's table may have spelt the column
/// otherwise.
std::size_t level_start(const std::string& term, const std::string& column) {
  std::size_t start = 0;
  for (auto signs = std::ranges::count(column, '='); signs >= 0; --signs) start = term.find('=', start) + 1;
  return start;
}

class NewTable {
 public:
  NewTable(const StoredResult& result, const ModelInfo& type, const InputFiles& files)
      : result_(result),
        type_(type),
        roles_(result.roles()),
        table_(Communicator::alone(), files.data, files.format, roles_.varying) {
    std::vector<std::size_t> all(table_.names().size());
    std::iota(all.begin(), all.end(), 0);
    table_.load(all);
    for (const std::string& name : table_.names()) names_.insert(caseless(name));
    std::vector<std::string> used = result.outcome_names();
    used.insert(used.end(), {roles_.count, roles_.offset, roles_.trials, roles_.weights});
    for (const auto* list : {&roles_.varying, &roles_.shared, &roles_.coordinates})
      used.insert(used.end(), list->begin(), list->end());
    std::erase_if(used, [&](const std::string& name) { return name.empty() || !has(name); });
    settle_decimal_mark(table_, columns(used));
  }

  FileRows read() {
    FileRows file;
    const bool from_hdf5 = roles_.unit.empty() && result_.flag("model", "named_units") && has("unit");
    const std::vector<std::string> key = from_hdf5 ? std::vector<std::string>{"unit"} : roles_.unit;
    file.has_names =
        !key.empty() && std::ranges::any_of(key, [&](const std::string& name) { return has(name); });
    const RowUnits units =
        find_units(table_, file.has_names ? columns(key) : std::vector<std::size_t>(), nullptr);
    for (std::size_t unit = 0; unit < units.names.units().owned(); ++unit)
      file.names.push_back(units.names.name(unit));
    file.unit_of_row = units.of_row;
    if (!roles_.coordinates.empty() && has(roles_.coordinates[0]))
      file.coordinates = read_coordinates(table_, columns(roles_.coordinates), units);

    Rows& rows = file.rows;
    const bool regression = type_.outcome == Outcome::response;
    rows.x = terms(regression ? result_.texts("terms") : std::vector<std::string>());
    rows.z = terms(result_.texts("shared_terms"));
    if (!roles_.offset.empty()) rows.offset = filled(column(roles_.offset));
    if (!roles_.weights.empty() && has(roles_.weights)) rows.weights = filled(column(roles_.weights));
    read_outcomes(rows);
    return file;
  }

 private:
  [[nodiscard]] bool has(const std::string& name) const { return names_.contains(caseless(name)); }
  [[nodiscard]] std::size_t column(const std::string& name) const {
    return table_.find(name, "which the fit used");
  }
  [[nodiscard]] std::vector<std::size_t> columns(const std::vector<std::string>& names) const {
    std::vector<std::size_t> found(names.size());
    std::ranges::transform(names, found.begin(), [&](const std::string& name) { return column(name); });
    return found;
  }

  [[nodiscard]] std::vector<double> filled(std::size_t at) const {
    require_filled(table_, at, "a prediction needs it");
    const bool is_truth = table_.rows() > 0 && truth_value(table_.cells(at)[0]);
    return is_truth ? read_events(table_, at, "") : read_numbers(table_, {at})[0];
  }

  [[nodiscard]] Matrix terms(const std::vector<std::string>& names) const {
    Matrix values(table_.rows(), names.size());
    std::vector<std::string> levels = result_.texts("model/base_levels");
    levels.insert(levels.end(), names.begin(), names.end());
    std::vector<std::string> covariates = roles_.varying;
    covariates.insert(covariates.end(), roles_.shared.begin(), roles_.shared.end());
    for (std::size_t k = 0; k < names.size(); ++k) {
      const auto text = std::ranges::find_if(covariates, [&](const std::string& name) {
        return caseless(names[k]).starts_with(caseless(name) + "=");
      });
      if (text == covariates.end()) {
        set_column(values, k,
                   k == 0 && names[k] == "intercept" ? std::vector<double>(table_.rows(), 1)
                                                     : filled(column(names[k])));
        continue;
      }
      const std::size_t at = column(*text);
      const std::string prefix = names[k].substr(0, level_start(names[k], *text));
      const DistinctCells labels = distinct_cells(table_.cells(at));
      for (std::size_t row = 0, checked = 0; row < table_.rows(); ++row) {
        const std::string_view level = labels.names[labels.of_row[row]];
        if (labels.of_row[row] == checked && ++checked > 0 &&
            std::ranges::count(levels, prefix + std::string(level)) == 0) {
          table_.refuse(row, at, fmt::format("the fit had no level {}", in_quotes(level)));
        }
        values[row][k] = std::string_view(names[k]).substr(prefix.size()) == level ? 1 : 0;
      }
    }
    return values;
  }

  void read_outcomes(Rows& rows) const {
    const std::vector<std::string> names = result_.outcome_names();
    rows.y =
        Matrix(table_.rows(), names.size(), std::vector<double>(table_.rows() * names.size(), std::nan("")));
    if (!roles_.category.empty()) {
      if (has(roles_.category)) read_long_counts(names, rows.y);
    } else if (type_.outcome == Outcome::response) {
      if (has(names[0])) read_response(column(names[0]), rows);
    } else if (roles_.coordinates.empty() ||
               std::ranges::any_of(names, [&](const std::string& name) { return has(name); })) {
      const std::vector<std::vector<double>> numbers = read_numbers(table_, columns(names));
      for (std::size_t k = 0; k < names.size(); ++k) set_column(rows.y, k, numbers[k]);
    }
  }

  void read_response(std::size_t at, Rows& rows) const {
    if (!roles_.trials.empty()) rows.trials = filled(column(roles_.trials));
    if (roles_.event.empty() && is_numeric(table_, at))
      return set_column(rows.y, 0, read_numbers(table_, {at})[0]);
    std::string_view other_label;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const std::string_view cell = table_.cells(at)[row];
      const std::optional<bool> truth = truth_value(cell);
      if (is_missing(cell)) continue;
      if (roles_.event.empty() && !truth)
        table_.refuse(row, at, fmt::format("{} is neither a number nor yes or no", in_quotes(cell)));
      const bool by_truth = truth && (roles_.event.empty() || truth_value(roles_.event));
      if (!by_truth && cell != roles_.event && cell != other_label) {
        if (!other_label.empty() || caseless(cell) == caseless(roles_.event))
          table_.refuse(row, at,
                        fmt::format("{} is neither the event {} nor the one other label", in_quotes(cell),
                                    in_quotes(roles_.event)));
        other_label = cell;
      }
      rows.y[row][0] =
          (by_truth ? truth == truth_value(roles_.event).value_or(true) : cell == roles_.event) ? 1 : 0;
    }
  }

  void read_long_counts(const std::vector<std::string>& categories, Matrix& y) const {
    const std::size_t at = column(roles_.category);
    const std::vector<double> counts =
        roles_.count.empty() ? std::vector<double>(table_.rows(), 1) : filled(column(roles_.count));
    std::ranges::fill(y.values(), 0);
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const auto category = std::ranges::find(categories, table_.cells(at)[row]);
      if (category == categories.end())
        table_.refuse(row, at, fmt::format("the fit had no category {}", in_quotes(table_.cells(at)[row])));
      y[row][category - categories.begin()] = counts[row];
    }
  }

  const StoredResult& result_;
  const ModelInfo& type_;
  ColumnRoles roles_;
  Table table_;
  std::set<std::string> names_;
};

FileRows read_hdf5_rows(const StoredResult& result, const ModelInfo& type, const std::string& path) {
  const Hdf5Reader data(path);
  const std::vector<std::size_t> first_shape = data.shape(data.has("y") ? "y" : data.has("x") ? "x" : "z");
  const std::size_t count = first_shape.empty() ? 0 : first_shape[0];
  const auto numbers = [&](const std::string& name, std::size_t columns) {
    const std::vector<std::size_t> shape = data.shape(name);
    if (shape.empty() || shape.size() > 2 || shape[0] != count ||
        (shape.size() == 2 ? shape[1] : 1) != columns) {
      data.refuse(name, fmt::format("its shape is [{}], but the fit needs [{}, {}]", fmt::join(shape, ", "),
                                    count, columns));
    }
    std::vector<double> values = data.numbers(name, 0, count);
    const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
    if (name != "y" && bad != values.end())
      data.refuse(name, fmt::format("row {}: a value must be finite, but this is {}",
                                    (bad - values.begin()) / columns, *bad));
    return values;
  };
  const auto terms = [&](const std::string& name, const std::vector<std::string>& names) {
    const std::size_t lead = !names.empty() && names[0] == "intercept" ? 1 : 0;
    const std::size_t width = names.size() - lead;
    const std::vector<double> given = width > 0 ? numbers(name, width) : std::vector<double>();
    Matrix values(count, names.size(), std::vector<double>(count * names.size(), 1));
    for (std::size_t k = 0; k < given.size(); ++k) values[k / width][lead + k % width] = given[k];
    return values;
  };
  FileRows file;
  Rows& rows = file.rows;
  const std::size_t width = result.outcome_names().size();
  rows.y = Matrix(count, width,
                  data.has("y") ? numbers("y", width) : std::vector<double>(count * width, std::nan("")));
  if (type.outcome == Outcome::categories) {
    const std::string reference = result.text("model/reference");
    const std::optional<double> position =
        reference.starts_with('y') ? plain_number(reference.substr(1)) : std::nullopt;
    if (!position || *position < 0 || *position >= static_cast<double>(width))
      data.refuse("y", "the fit's categories came from a table, so the new counts must too");
    for (std::size_t row = 0; row < count; ++row)
      std::rotate(rows.y[row] + std::lround(*position), rows.y[row] + std::lround(*position) + 1,
                  rows.y[row + 1]);
  }
  rows.x = terms("x", type.outcome == Outcome::response ? result.texts("terms") : std::vector<std::string>());
  rows.z = terms("z", result.texts("shared_terms"));
  for (const auto& [name, column] : {std::pair("offset", &rows.offset), std::pair("trials", &rows.trials),
                                     std::pair("row_weights", &rows.weights)}) {
    if (data.has(name)) *column = numbers(name, 1);
  }
  file.has_names = data.has("unit") && numbers("unit", 1).size() == count;
  file.unit_of_row.resize(count);
  std::iota(file.unit_of_row.begin(), file.unit_of_row.end(), 0);
  if (file.has_names) file.unit_of_row = data.integers("unit", 0, count);
  file.names = distinct_names(file.unit_of_row).strings();
  return file;
}

/// Takes the weight off the rows whose outcome is unknown, and refuses those whose outcome is impossible.
void weigh_rows(const std::string& path, const ModelInfo& type, Rows& rows) {
  rows.weights.resize(rows.y.rows(), 1);
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    for (double& y : std::span(rows.y[row], rows.y.columns())) {
      if (std::isnan(y) && type.outcome != Outcome::values) y = rows.weights[row] = 0;
      const std::string_view cause = std::isinf(y) || rows.weights[row] < 0
                                         ? "a value is infinite, or a weight negative"
                                         : type.objection(y, value_or(rows.trials, row, 1));
      if (!cause.empty()) throw InputError(fmt::format("{}, row {} of the data: {}", path, row + 1, cause));
    }
  }
}

/// The edges from new units to fitted ones. A name that both have is the fitted unit.
std::vector<Edge> read_links(const InputFiles& files, std::vector<std::string> names,
                             const std::vector<std::string>& new_names, const std::vector<Global>& known_as) {
  const Communicator alone = Communicator::alone();
  const Global fitted = std::ssize(names);
  std::vector<Global> new_unit;
  for (std::size_t unit = 0; unit < new_names.size(); ++unit) {
    if (known_as[unit] < 0) names.push_back(new_names[unit]), new_unit.push_back(static_cast<Global>(unit));
  }
  std::vector<Global> numbers;
  Input input{{}, UnitNames(alone, Texts(names), numbers), 0, {}, {}};
  if (input.names.units().owned() != names.size())
    throw InputError("--graph needs units that have names, in the fit and in the new data");
  require_readable(files.edges);
  read_edge_file(alone, files, input);
  std::vector<Edge> links;
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    const auto [old, fresh] = std::minmax(edge.from, edge.to);
    if (old < fitted && fresh >= fitted) links.push_back({new_unit[fresh - fitted], old, edge.weight});
  }
  return links;
}

}  // namespace

NewData read_new_data(const StoredResult& result, const InputFiles& files) {
  const ModelInfo& type = result.model();
  require_readable(files.data);
  FileRows file =
      is_hdf5(files.data) ? read_hdf5_rows(result, type, files.data) : NewTable(result, type, files).read();
  weigh_rows(files.data, type, file.rows);

  NewData data{
      {std::move(file.rows), std::move(file.coordinates), std::vector<Global>(file.names.size(), -1), {}},
      std::move(file.names),
      {}};
  const Buckets by_unit(file.unit_of_row.size(), data.names.size(),
                        [&](std::size_t row) { return file.unit_of_row[row]; });
  reorder_rows(data.units.rows, by_unit.order());
  data.units.rows.starts.assign(by_unit.starts().begin(), by_unit.starts().end());
  data.file_rows.resize(file.unit_of_row.size());
  for (Local place = 0; place < data.file_rows.size(); ++place)
    data.file_rows[by_unit.order()[place]] = {file.unit_of_row[by_unit.order()[place]], place};

  std::vector<Global> numbers;
  if (file.has_names && result.flag("model", "named_units"))
    data.units.known_as =
        UnitNames(Communicator::alone(), Texts(result.texts("units")), numbers).find(Texts(data.names));
  if (!files.edges.empty())
    data.units.edges = read_links(files, result.texts("units"), data.names, data.units.known_as);
  return data;
}

}  // namespace pairfuse
