#include "frame/labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <unordered_map>

#include "base/buckets.hpp"
#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "frame/text_numbering.hpp"

namespace pairfuse {
namespace {

/// As labels of their own, 'North' and 'north.' would split a level unnoticed. Short codes such as Aa and AA
/// may differ so.
void refuse_two_spellings(const Frame& frame, std::size_t column, const Labels& labels) {
  std::unordered_map<std::string, Local> first_spelling;
  for (Local label = 0; label < labels.names.size(); ++label) {
    const std::string& name = labels.names[label];
    if (name.size() <= 2 || truth_value(name)) continue;
    const auto [first, is_new] =
        first_spelling.try_emplace(caseless(name.substr(0, name.find_last_not_of('.') + 1)), label);
    if (is_new) continue;
    refuse_label(frame, column, labels, label,
                 fmt::format("{} is {} in an earlier row; spell them alike or, if they differ, rename one",
                             in_quotes(name), in_quotes(labels.names[first->second])));
  }
}

}  // namespace

Labels read_labels(const Frame& frame, std::size_t column, std::size_t most, std::string_view role,
                   Missing missing) {
  const Communicator& comm = frame.comm();
  const auto require_few = [&](std::size_t count) {
    if (comm.any(count > most))
      frame.refuse(column, fmt::format("it has more than {} different values, the limit for {}", most, role));
  };
  const DistinctCells& cells = frame.distinct(column);
  std::vector<bool> is_label(cells.names.size(), true);
  if (missing == Missing::is_no_label) {
    for (const Local row : frame.missing_rows(column)) is_label[cells.of_row[row]] = false;
  }
  require_few(std::ranges::count(is_label, true));
  std::vector<std::string> mine;
  for (std::size_t cell = 0; cell < is_label.size(); ++cell) {
    if (is_label[cell]) mine.emplace_back(cells.names[cell]);
  }
  TextNumbering numbering;
  numbering.add(Texts(comm.gather_all(mine)));
  require_few(numbering.size());
  Labels labels{{}, numbering.find(cells.names)};
  labels.names = std::move(numbering).texts().strings();
  refuse_two_spellings(frame, column, labels);
  return labels;
}

std::vector<double> values_by_label(const Frame& frame, std::size_t column, const Labels& labels,
                                    const std::vector<double>& values) {
  std::vector<double> of_cell(labels.of_cell.size());
  std::ranges::transform(labels.of_cell, of_cell.begin(),
                         [&](Local label) { return label == kNoLocal ? std::nan("") : values[label]; });
  return take_rows(of_cell, frame.distinct(column).of_row);
}

std::vector<double> positions_in(const std::vector<std::string>& known, const Frame& frame,
                                 std::size_t column, const Labels& labels, std::string_view what) {
  TextNumbering numbering;
  numbering.add(Texts(known));
  const std::vector<Local> positions = numbering.find(Texts(labels.names));
  if (const auto unknown = std::ranges::find(positions, kNoLocal); unknown != positions.end()) {
    const auto label = static_cast<std::size_t>(unknown - positions.begin());
    refuse_label(frame, column, labels, label,
                 fmt::format("the fit had no {} {}", what, in_quotes(labels.names[label])));
  }
  return values_by_label(frame, column, labels, {positions.begin(), positions.end()});
}

std::function<std::size_t(const std::string&)> places_in(const std::vector<std::string>& levels) {
  const auto places = std::make_shared<std::unordered_map<std::string, std::size_t>>();
  for (const std::string& level : levels) places->emplace(level, places->size());
  return [places](const std::string& label) {
    return places->contains(label) ? places->at(label) : places->size();
  };
}

void refuse_label(const Frame& frame, std::size_t column, const Labels& labels, std::size_t label,
                  std::string_view cause) {
  const std::vector<Local>& cells = frame.distinct(column).of_row;
  const auto first = std::ranges::find(cells, label, [&](Local cell) { return labels.of_cell[cell]; });
  frame.comm().together([&] {
    if (first != cells.end()) frame.refuse(first - cells.begin(), column, cause);
  });
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 40;
  std::vector<std::string> shown;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const bool is_shown = k + 2 < kMostListed || k + 1 == names.size() || names.size() <= kMostListed;
    if (is_shown || k + 2 == kMostListed) shown.push_back(is_shown ? in_quotes(names[k]) : "…");
  }
  return fmt::format("{}", fmt::join(shown, ", "));
}

void require_named(const Frame& frame, std::size_t column, std::string_view what) {
  const Texts& cells = frame.texts(column);
  frame.comm().together([&] {
    for (std::size_t row = 0; row < frame.rows(); ++row) {
      if (cells[row].empty()) frame.refuse(row, column, fmt::format("the {} has no name", what));
      if (cells[row].size() > kLongestName)
        frame.refuse(row, column,
                     fmt::format("the {}'s name is over the limit of {} bytes", what, kLongestName));
    }
  });
}

bool are_truths(const Labels& labels) {
  const auto has_any = [&](std::string_view letters) {
    return std::ranges::any_of(labels.names, [&](const std::string& name) {
      return name.size() == 1 && letters.find(name[0]) != std::string_view::npos;
    });
  };
  return !(has_any("ynYN") && has_any("tfTF")) &&
         std::ranges::all_of(labels.names,
                             [](const std::string& name) { return truth_value(name).has_value(); });
}

}  // namespace pairfuse
