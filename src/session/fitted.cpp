#include "session/fitted.hpp"

#include <fmt/format.h>

#include "api/fit.hpp"
#include "base/names.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/results/result_tables.hpp"
#include "io/results/summary.hpp"
#include "pairfuse/error.hpp"
#include "parallel/threads.hpp"
#include "report/report.hpp"
#include "session/closing_text.hpp"
#include "session/memory_input.hpp"
#include "session/result_files.hpp"
#include "session/run.hpp"

namespace pairfuse {

/// A fresh fit has the shares of its ranks, and a loaded one has the files.
struct Fitted::State {
  [[nodiscard]] bool is_fresh() const { return !shares.empty(); }
  [[nodiscard]] const Share& first() const { return *shares.front(); }

  void on_ranks(const std::function<void(const Communicator&, Share&)>& step) const {
    if (comm) return step(*comm, *shares.front());
    run_on_threads(static_cast<int>(shares.size()),
                   [&](const Communicator& ranks) { step(ranks, *shares[ranks.rank()]); });
  }

  /// What the first rank of this process makes.
  std::string text_of(const std::function<std::string(const Communicator&, const Share&)>& make) const {
    std::string text;
    on_ranks([&](const Communicator& ranks, const Share& share) {
      std::string made = make(ranks, share);
      if (&share == &first()) text = std::move(made);
    });
    return text;
  }

  [[nodiscard]] TypedTable fresh_table(const ResultTable& table) const {
    std::vector<TableView> views(shares.size());
    on_ranks([&](const Communicator& ranks, const Share& share) {
      views[comm ? 0 : ranks.rank()] = table.view(ranks, share.facts, share.result);
    });
    TypedTable whole;
    for (const TableView& view : std::span(views).first(views[0].is_alike ? 1 : views.size()))
      append_rows(view, whole);
    return whole;
  }

  TypedTable loaded_table(const ResultTable& table) {
    // The summary's shared estimates also serve a result that is older than shared.csv.
    const Result outline = read_summary(files.path("summary.json"), files["summary.json"]).result;
    const RunFacts facts;
    const TableView layout = table.view(Communicator::alone(), facts, outline);
    const std::string file = fmt::format("{}.csv", table.name);
    TypedTable whole;
    if (!files.has(file)) {
      append_rows(layout, whole);
      return whole;
    }
    return read_csv(files.path(file), files[file], layout);
  }

  void require_whole() const {
    if (comm && comm->size() > 1)
      throw InputError("this needs the whole result on one rank: save it on all ranks, and load it on one");
  }

  const StoredResult& stored() {
    if (opened) return *opened;
    if (!is_fresh()) return opened.emplace(files.path("result.h5"), files["result.h5"]);
    require_whole();
    const TemporaryFolder folder;
    const std::string path = folder.path() + "/result.h5";
    on_ranks([&](const Communicator& ranks, const Share& share) {
      write_stored_result(ranks, path, options, share);
    });
    return opened.emplace("the result", file_bytes(path));
  }

  bool has_names() {
    return is_fresh() ? !first().input.names.are_numbers() : stored().flag("model", "named_units");
  }

  Options options;
  Wording wording;
  std::vector<std::string> inputs;
  std::optional<Communicator> comm;
  std::vector<std::unique_ptr<Share>> shares;
  ResultFiles files;
  std::optional<StoredResult> opened;
};

namespace {

// Beside the files of a packed result, these are in the caller's wording.
constexpr const char* kClosingText = "text";
constexpr const char* kOwnReport = "report";

}  // namespace

Fitted Fitted::fit(Request request, const Data* data, const EdgeList* edges, const Poll& poll,
                   std::optional<Communicator> comm) {
  InputFiles& files = request.files;
  std::optional<MemoryTable> table;
  const auto prepare = [&] {
    if (data != nullptr) files.data = data->source;
    if (edges != nullptr && !request.graph.empty()) throw InputError("--graph is given twice");
    request.finish();
    if (data == nullptr) return;
    files.roles.graph_key = graph_key(Communicator::alone(), files);
    table.emplace(*data, files.roles, describe_model(request.options.model));
  };
  // With one process, what the caller's own code throws goes back to it as it is.
  comm ? comm->together(prepare) : prepare();

  const Holding holding = comm && comm->size() > 1 ? Holding::apart : Holding::together;
  const bool has_edges = edges != nullptr || !files.edges.empty();
  const auto read = [&](const Communicator& ranks) {
    Input input = table ? make_problem(table->frame(ranks, holding), files.roles, request.options, has_edges)
                        : read_input(ranks, files, request.options);
    if (table && !files.edges.empty()) read_graph_file(ranks, files, input);
    if (edges != nullptr) add_edges(ranks, *edges, holding, files, input);
    return input;
  };
  const int threads =
      comm    ? threads_beside(*comm, request.options)
      : table ? thread_count(request.options, table->cells(), files.roles.unit.empty() ? data->rows : 0)
              : threads_for_files(request);
  if (comm && comm->size() == 1) comm.reset();
  const auto state = std::make_shared<State>();
  state->options = request.options;
  state->wording = request.wording;
  state->inputs = {files.data, files.edges};
  state->comm = comm;
  state->shares.resize(threads);
  const auto run = [&](const Communicator& ranks) {
    state->shares[comm ? 0 : ranks.rank()] = run_request(ranks, request, [&] { return read(ranks); });
  };
  run_polling(request.options, poll, [&] { comm ? run(*comm) : run_on_threads(threads, run); });
  return Fitted(state);
}

Fitted Fitted::load(const std::string& folder) {
  const auto state = std::make_shared<State>();
  state->files = ResultFiles::read(folder);
  state->stored();
  state->files.add(kClosingText,
                   read_summary(state->files.path("summary.json"), state->files["summary.json"]).words);
  return Fitted(state);
}

void Fitted::save(const std::string& folder, bool force) const {
  if (folder.empty()) throw InputError("the folder needs a name");
  if (!state_->is_fresh()) return state_->files.write(folder, force);
  state_->on_ranks([&](const Communicator& ranks, Share& share) {
    OutputFolder output(ranks, folder, force, state_->inputs);
    write_results(ranks, output, state_->options, share);
  });
}

std::string Fitted::pack() const {
  if (!state_->is_fresh()) return state_->files.pack();
  state_->require_whole();
  const TemporaryFolder folder;
  save(folder.path(), false);
  ResultFiles files = ResultFiles::read(folder.path());
  files.add(kClosingText, text());
  files.add(kOwnReport, report());
  return files.pack();
}

Fitted Fitted::unpack(std::string_view bytes) {
  const auto state = std::make_shared<State>();
  state->files = ResultFiles::unpack(bytes);
  return Fitted(state);
}

TypedTable Fitted::table(std::string_view name) const {
  const ResultTable& kind = find_named(result_tables(), "the table", name);
  TypedTable table = state_->is_fresh() ? state_->fresh_table(kind) : state_->loaded_table(kind);
  // A CSV file does not keep every name exactly.
  if (name == "units" && !state_->is_fresh()) {
    Texts names(state_->stored().texts("units"));
    if (std::visit([](const auto& cells) { return cells.size(); }, table[0].cells) != names.size())
      throw InputError(
          fmt::format("{}: its rows are not the units of result.h5", state_->files.path("units.csv")));
    table[0].cells = std::move(names);
  }
  for (TypedColumn& column : table) {
    const bool is_segments = name == "segments";
    const bool has_units =
        column.name == "unit" || (is_segments && (column.name.ends_with("first") || column.name == "last"));
    if (has_units && !state_->has_names()) to_integers(column);
    if (is_segments && column.name.ends_with("_time")) to_numbers(column);
  }
  return table;
}

std::vector<Global> Fitted::labels() const {
  if (!state_->is_fresh()) return state_->stored().clustering("selected").labels;
  std::vector<Global> labels;
  for (const auto& share : state_->shares)
    std::ranges::copy(share->result.selected.estimate.labels, std::back_inserter(labels));
  return labels;
}

Matrix Fitted::estimates() const {
  std::vector<double> values;
  if (!state_->is_fresh()) {
    const Clustering stored = state_->stored().clustering("selected");
    const std::size_t p = stored.coefficients.columns();
    for (const Global label : stored.labels)
      std::copy_n(stored.coefficients[label], p, std::back_inserter(values));
    return {stored.labels.size(), p, std::move(values)};
  }
  std::size_t units = 0;
  for (const auto& share : state_->shares) {
    const Matrix& part = share->result.selected.unit_coefficients;
    values.insert(values.end(), part.values().begin(), part.values().end());
    units += part.rows();
  }
  return {units, state_->first().result.terms.size(), std::move(values)};
}

Matrix Fitted::covariance() const {
  return state_->is_fresh() ? state_->first().result.selected.covariance : matrix("selected/covariance");
}

std::string Fitted::summary() const {
  if (!state_->is_fresh()) return state_->files["summary.json"];
  return state_->text_of([](const Communicator& ranks, const Share& share) {
    return summary_text(ranks, share.result, share.facts);
  });
}

bool Fitted::has_converged() const {
  return state_->is_fresh() ? state_->first().result.status == Status::converged
                            : state_->stored().flag("/", "converged");
}

std::string Fitted::text() const {
  if (!state_->is_fresh()) return state_->files[kClosingText];
  return state_->text_of([&](const Communicator& ranks, const Share& share) {
    return closing_text(ranks, {state_->options, share.result, facts_in(state_->wording, share)},
                        share.input.rows, "");
  });
}

std::string Fitted::report() const {
  if (!state_->is_fresh()) return state_->files[state_->files.has(kOwnReport) ? kOwnReport : "report.html"];
  if (state_->options.select == "none") return "";
  return state_->text_of([&](const Communicator& ranks, const Share& share) {
    return report_page(ranks, {state_->options, share.result, facts_in(state_->wording, share)});
  });
}

Encoder Fitted::encoder() const {
  return state_->is_fresh() ? state_->first().input.encoder : state_->stored().encoder();
}

Matrix Fitted::matrix(const std::string& name) const { return state_->stored().matrix_if_any(name); }

TypedTable Fitted::predict(const Data& data, const EdgeList* edges, bool drop_unknown_edges) const {
  const Communicator alone = Communicator::alone();
  InputFiles files;
  files.drop_unknown_edges = drop_unknown_edges;
  bool has_names = false;
  NewInput input{data.source, nullptr, nullptr};
  input.rows = [&](const Encoder& encoder) {
    NewRows rows = encode_new_rows(MemoryTable(data, encoder).frame(alone, Holding::apart), encoder);
    has_names = rows.has_names;
    return rows;
  };
  if (edges != nullptr) {
    if (!edges->names)
      throw InputError("--graph: to join new units to fitted ones, its nodes need their names");
    input.add_graph = [&](Input& units) { add_edges(alone, *edges, Holding::apart, files, units); };
  }
  TypedTable table;
  append_rows(predictions_table(state_->stored(), input), table);
  if (!has_names) to_integers(table[0]);
  return table;
}

TypedTable Fitted::cut(const CutRequest& request) const {
  request.check();
  TypedTable table;
  append_rows(cut_table(state_->stored(), request), table);
  if (!state_->has_names()) to_integers(table[0]);
  return table;
}

}  // namespace pairfuse
