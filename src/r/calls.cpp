/// What the package's R code calls, through `core` in package/R/core.R.

#include "r/from_r.hpp"
#include "r/handle.hpp"
#include "r/to_r.hpp"
// After the rest of cpp11.
#define CPP11_PARTIAL
#include <cpp11/declarations.hpp>

#include "io/graphs/edge_input.hpp"
#include "pairfuse/error.hpp"
#include "session/memory_input.hpp"

namespace pairfuse::r {
namespace {

template <class T>
std::optional<T> unless_null(SEXP number) {
  return number == R_NilValue ? std::optional<T>() : static_cast<T>(cpp11::as_cpp<double>(number));
}

cpp11::sexp fit(SEXP options, SEXP words, SEXP table, SEXP graph, SEXP show_progress) {
  Request request = request_from(options);
  request.wording = wording_from(words);
  const DataView data(table);
  const GraphView edges(graph);
  const Poll poll = [show = cpp11::function(show_progress)](const std::string& progress) {
    cpp11::check_user_interrupt();
    if (!progress.empty()) show(to_r(progress));
  };
  return make_handle(Fitted::fit(std::move(request), &data.data(), edges.edges(), poll));
}

cpp11::sexp from_one(const ColumnPlan::Columns& columns) {
  std::vector<Global> positions(columns.begin(), columns.end());
  for (Global& position : positions) ++position;
  return to_r(positions);
}

/// The positions, from 1, of the columns that a fit would read: `all`, those `of_rows` that a regression
/// drops a row for, and the `candidates` for values that no option names.
cpp11::sexp columns(SEXP options, SEXP names) {
  Request request = request_from(options);
  request.finish();
  const ColumnPlan plan(header_of({.names = texts_from(names).strings()}), request.files.roles,
                        describe_model(request.options.model));
  ColumnPlan::Columns all;
  for (std::size_t column = 0; column < plan.needs().size(); ++column) {
    if (plan.needs()[column].any()) all.push_back(column);
  }
  return named_list({{"all", from_one(all)},
                     {"of_rows", from_one(plan.needed_by_rows())},
                     {"candidates", from_one(plan.candidates.value_or(ColumnPlan::Columns()))}});
}

/// The positions, from 1, of a frame of edges' `ends` and of any `weight`, and `notes` on the choice.
cpp11::sexp columns_of_edges(SEXP names) {
  std::vector<std::string> notes;
  const auto [from, to, weight] = edge_columns(texts_from(names).strings(), "--graph", notes);
  return named_list({{"ends", from_one({from, to})},
                     {"weight", from_one(weight ? ColumnPlan::Columns{*weight} : ColumnPlan::Columns())},
                     {"notes", to_r(notes)}});
}

cpp11::sexp load(SEXP folder) { return make_handle(Fitted::load(text_from(folder))); }

cpp11::sexp save(SEXP handle, SEXP folder, SEXP force) {
  fitted_in(handle).save(text_from(folder), cpp11::as_cpp<bool>(force));
  return R_NilValue;
}

cpp11::sexp table(SEXP handle, SEXP name) { return to_r(fitted_in(handle).table(text_from(name))); }
cpp11::sexp matrix(SEXP handle, SEXP name) { return to_r(fitted_in(handle).matrix(text_from(name))); }
cpp11::sexp covariance(SEXP handle) { return to_r(fitted_in(handle).covariance()); }
cpp11::sexp summary(SEXP handle) { return json_to_r(fitted_in(handle).summary()); }
cpp11::sexp encoder(SEXP handle) { return to_r(fitted_in(handle).encoder()); }
cpp11::sexp text(SEXP handle) { return to_r(fitted_in(handle).text()); }
cpp11::sexp report(SEXP handle) { return to_r(fitted_in(handle).report()); }

cpp11::sexp predict(SEXP handle, SEXP rows, SEXP graph, SEXP drop_unknown_edges) {
  return to_r(fitted_in(handle).predict(DataView(rows).data(), GraphView(graph).edges(),
                                        cpp11::as_cpp<bool>(drop_unknown_edges)));
}

cpp11::sexp cut(SEXP handle, SEXP clusters, SEXP min_cluster_size, SEXP lambda) {
  return to_r(fitted_in(handle).cut(
      {unless_null<Global>(clusters), unless_null<Global>(min_cluster_size), unless_null<double>(lambda)}));
}

cpp11::sexp options() {
  Request request;
  Texts names;
  Texts groups;
  Texts defaults;
  Texts helps;
  for (const Option& option : request.table()) {
    names.push_back(option.name);
    groups.push_back(option.group);
    defaults.push_back(value_text(option.value));
    helps.push_back(option.help);
  }
  return to_r(TypedTable{{"option", names}, {"group", groups}, {"default", defaults}, {"help", helps}});
}

cpp11::sexp respelt(SEXP messages, SEXP words) {
  const Wording wording = wording_from(words);
  std::vector<std::string> texts = texts_from(messages).strings();
  for (std::string& text : texts) text = wording.respelt(text);
  return to_r(texts);
}

/// R raises it as a condition, once it has respelt the message.
cpp11::sexp failure(const std::exception& error) {
  cpp11::sexp message = to_r(std::string(error.what()));
  message.attr("class") = "pairfuse_failure";
  message.attr("is_input") = dynamic_cast<const InputError*>(&error) != nullptr;
  return message;
}

/// Neither an exception may leave this, nor a jump of R's pass over a destructor.
template <auto function, class... Arguments>
SEXP guarded(Arguments... arguments) {
  BEGIN_CPP11
  try {
    return function(arguments...);
  } catch (const cpp11::unwind_exception&) {
    throw;
  } catch (const std::exception& error) {
    return failure(error);
  }
  END_CPP11
}

template <auto function>
R_CallMethodDef entry(const char* name) {
  return [&]<class... Arguments>(cpp11::sexp (*)(Arguments...)) {
    // The way through void (*)() tells the compiler that the cast is meant.
    const auto untyped = reinterpret_cast<void (*)()>(&guarded<function, Arguments...>);
    return R_CallMethodDef{name, reinterpret_cast<DL_FUNC>(untyped), sizeof...(Arguments)};
  }(function);
}

void register_calls(DllInfo* library) {
  static const std::array kCalls{entry<fit>("fit"),         entry<load>("load"),
                                 entry<save>("save"),       entry<table>("table"),
                                 entry<matrix>("matrix"),   entry<covariance>("covariance"),
                                 entry<summary>("summary"), entry<encoder>("encoder"),
                                 entry<text>("text"),       entry<report>("report"),
                                 entry<predict>("predict"), entry<cut>("cut"),
                                 entry<options>("options"), entry<respelt>("respell"),
                                 entry<columns>("columns"), entry<columns_of_edges>("edge_columns"),
                                 R_CallMethodDef{}};
  R_registerRoutines(library, nullptr, kCalls.data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace
}  // namespace pairfuse::r

extern "C" __attribute__((visibility("default"))) void R_init_pairfuse(DllInfo* library) {
  pairfuse::r::register_calls(library);
  pairfuse::r::register_handles(library);
}
