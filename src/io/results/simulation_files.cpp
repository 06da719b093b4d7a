#include "io/results/simulation_files.hpp"

#include <fmt/format.h>

#include "io/csv/csv_writer.hpp"
#include "io/hdf5/hdf5_writer.hpp"
#include "io/results/result_file.hpp"
#include "pairfuse/catalogue.hpp"

namespace pairfuse {

void write_simulation_hdf5(const Communicator& comm, const std::string& path, const Ownership& units,
                           const Simulated& data) {
  const Rows& rows = data.problem.rows;
  Hdf5Writer file(comm, path);
  const bool regression = rows.z.columns() > 0;
  file.write("y", rows.y.values(), rows.y.rows(),
             regression ? std::nullopt : std::optional(rows.y.columns()));
  if (rows.x.columns() > 0) file.write("x", rows.x.values(), rows.x.rows(), rows.x.columns());
  if (regression) file.write("z", rows.z.values(), rows.z.rows(), rows.z.columns());
  if (describe_model(data.model).has_status) file.write("status", rows.status);
  if (!rows.starts.empty()) {
    std::vector<Global> unit_of_row;
    for (std::size_t unit = 0; unit < rows.units(); ++unit)
      unit_of_row.resize(rows.first(unit + 1), units.global(unit));
    file.write("unit", unit_of_row);
    file.write("time", rows.time);
  }
  if (data.problem.edges) write_edge_ends(file, "edges", *data.problem.edges);
  file.write("truth", data.truth);
  file.write("true_coefficients", file.once(data.coefficients.values()),
             comm.rank() == 0 ? data.coefficients.rows() : 0, data.coefficients.columns());
  file.close();
}

void write_simulation_table(const Communicator& comm, const std::string& path, const std::string& edge_path,
                            const Ownership& units, const Simulated& data) {
  const Rows& rows = data.problem.rows;
  const bool timed = !rows.starts.empty();
  std::vector<std::string> header{"unit"};
  if (timed) header.emplace_back("time");
  for (const auto& [letter, matrix] :
       {std::pair('y', &rows.y), std::pair('x', &rows.x), std::pair('z', &rows.z)}) {
    for (std::size_t k = 0; k < matrix->columns(); ++k)
      header.push_back(letter == 'y' && rows.z.columns() > 0 ? "y" : fmt::format("{}{}", letter, k));
  }
  const bool has_status = describe_model(data.model).has_status;
  if (has_status) header.emplace_back("status");
  header.emplace_back("truth");
  write_csv(comm, path, header, [&](CsvWriter& table) {
    for (std::size_t unit = 0; unit < rows.units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        // As text, so that neither is ever taken for a column of values.
        table << fmt::format("u{}", units.global(unit));
        if (timed) table << rows.time[row];
        for (const Matrix* matrix : {&rows.y, &rows.x, &rows.z}) {
          for (std::size_t k = 0; k < matrix->columns(); ++k) table << (*matrix)[row][k];
        }
        if (has_status) table << rows.status[row];
        (table << fmt::format("g{}", data.truth[unit])).end_line();
      }
    }
  });
  if (!data.problem.edges) return;
  write_csv(comm, edge_path, {"from", "to"}, [&](CsvWriter& edges) {
    for (const Edge& edge : *data.problem.edges)
      (edges << fmt::format("u{}", edge.from) << fmt::format("u{}", edge.to)).end_line();
  });
}

}  // namespace pairfuse
