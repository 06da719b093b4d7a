#include <array>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "graph/sphere.hpp"
#include "io/csv/csv_writer.hpp"
#include "io/new_data.hpp"
#include "io/results/stored_result.hpp"
#include "pairfuse/pairfuse.hpp"

namespace pairfuse {
namespace {

void write_predictions(const StoredResult& result, const InputFiles& files, const std::string& path) {
  constexpr std::array kSources{"known", "neighbours", "data", "prior"};
  const Encoder encoder = result.encoder();
  FittedClusters fitted = result.fitted_clusters();
  NewData data = read_new_data(files, encoder, fitted.clustering, result.texts("units"),
                               result.flag("model", "named_units"));
  if (encoder.on_sphere) {
    for (Matrix* degrees : {&fitted.places, &data.units.coordinates}) {
      if (degrees->columns() == 2) *degrees = on_unit_sphere(*degrees);
    }
  }
  const Predictions predictions = predict(fitted, data.units);

  std::vector<std::string> header{"unit", "cluster", "probability", "source"};
  const bool regression = encoder.model.outcome == Outcome::response;
  for (const std::string& name : encoder.outcomes) header.push_back(regression ? "fitted" : "fitted_" + name);
  write_csv(Communicator::alone(), path, header, [&](CsvWriter& table) {
    for (const auto& [unit, row] : data.given_rows) {
      const Prediction& prediction = predictions.units[unit];
      table << data.names[unit] << prediction.clusters[0].second << prediction.clusters[0].first
            << kSources[static_cast<int>(prediction.source)];
      for (std::size_t k = 0; k < predictions.fitted.columns(); ++k) table << predictions.fitted[row][k];
      table.end_line();
    }
  });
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

  return write_from_result(
      comm, folder, out, force,
      [&](const StoredResult& result, const std::string& path) { write_predictions(result, files, path); },
      {files.data, files.edges});
}

}  // namespace pairfuse
