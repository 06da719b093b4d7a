#include <array>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "io/csv_writer.hpp"
#include "io/new_data.hpp"
#include "pairfuse/pairfuse.hpp"

namespace pairfuse {
namespace {

std::string predictions_table(const Communicator& comm, const StoredResult& result, const InputFiles& files) {
  constexpr std::array kSources{"known", "neighbours", "data", "prior"};
  const bool has_places = result.file().has("places");
  const FittedClusters fitted{
      result.text("model/name"),
      nullptr,
      result.clustering("selected"),
      result.file().number("selected", "scatter"),
      result.flag("selected", "round"),
      has_places ? result.matrix("places") : Matrix(),
      has_places && !result.roles().coordinates.empty(),
      result.file().has("selected/steadied") ? result.matrix("selected/steadied") : Matrix()};
  const NewData data = read_new_data(result, files);
  const Predictions predictions = predict(fitted, data.units);
  const Outcome outcome = describe_model(fitted.model).outcome;

  std::vector<std::string> header{"unit", "cluster", "probability", "source"};
  if (outcome == Outcome::response) header.emplace_back("fitted");
  for (const std::string& term :
       outcome == Outcome::response ? std::vector<std::string>() : result.texts("terms"))
    header.push_back("fitted_" + term);
  if (outcome == Outcome::categories) header.push_back("fitted_" + result.text("model/reference"));
  CsvWriter table(comm, header);
  for (const auto& [unit, row] : data.file_rows) {
    const Prediction& prediction = predictions.units[unit];
    table << data.names[unit] << prediction.clusters[0].second << prediction.clusters[0].first
          << kSources[static_cast<int>(prediction.source)];
    for (std::size_t k = 0; k < predictions.fitted.columns(); ++k) table << predictions.fitted[row][k];
    table.end_line();
  }
  return table.text();
}

}  // namespace

int run_predict(const Communicator& comm, const std::vector<std::string>& words) {
  std::string folder;
  std::string out;
  std::string decimal;
  InputFiles files;
  bool force = false;
  Arguments arguments("predict", "Gives each new row a cluster, its probability and fitted values.",
                      "Example:\n  pairfuse predict patients new_visits.csv --out predicted.csv");
  arguments.add("DIR", folder, "", "The results of a fit");
  arguments.require();
  arguments.add("NEWDATA", files.data, "", "Rows with the fit's columns; the outcome may be left out");
  arguments.require();
  arguments.add("--out", out, "FILE", "A CSV file with a row per row of NEWDATA");
  arguments.require();
  arguments.add("--graph", files.edges, "FILE", "Edges from new units to fitted ones");
  arguments.flag("--drop-unknown-edges", files.drop_unknown_edges,
                 "Leave out edges to units that are in neither");
  declare_text_format(arguments, files.format, decimal);
  arguments.flag("--force", force, "Replace FILE");
  if (!parse_together(comm, arguments, words)) return kDone;
  files.format.decimal_mark = decimal_mark(decimal);

  return write_from_result(comm, out, force, [&](std::string& text) {
    const StoredResult result(folder);
    text = predictions_table(comm, result, files);
    return result.flag("/", "converged");
  });
}

}  // namespace pairfuse
