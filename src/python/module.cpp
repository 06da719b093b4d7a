#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#ifdef PAIRFUSE_MPI
#include <mpi.h>
#endif

#include "io/graphs/edge_input.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/fit.hpp"
#include "python/conversions.hpp"
#include "session/fitted.hpp"

namespace pairfuse::python {
namespace {

using namespace nb::literals;
using Settings = std::vector<std::pair<std::string, std::vector<nb::bytes>>>;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::string kind_of(const bool* /*value*/) { return "bool"; }
std::string kind_of(const std::integral auto* /*value*/) { return "int"; }
std::string kind_of(const double* /*value*/) { return "float"; }
std::string kind_of(const std::string* /*value*/) { return "str"; }
std::string kind_of(ColumnAmount /*value*/) { return "amount"; }
template <class T>
std::string kind_of(const std::optional<T>* /*value*/) {
  return kind_of(static_cast<const T*>(nullptr));
}
template <class T>
std::string kind_of(const std::vector<T>* /*value*/) {
  return "list of " + kind_of(static_cast<const T*>(nullptr));
}

nb::list options() {
  Request request;
  nb::list all;
  for (const Option& option : request.table()) {
    all.append(nb::make_tuple(syntax().word(option.name),
                              std::visit([](auto value) { return kind_of(value); }, option.value),
                              option.group, value_text(option.value), respelt(option.help)));
  }
  return all;
}

/// The positions of the ends and of any weight, and notes on the choice.
nb::tuple columns_of_edges(const std::vector<std::string>& names) {
  std::vector<std::string> notes;
  const auto [from, to, weight] = edge_columns(names, "--graph", notes);
  return nb::make_tuple(from, to, weight, notes);
}

/// From the handle that Fortran would use, which needs none of mpi4py's headers.
std::optional<Communicator> communicator(std::optional<int> handle) {
  if (!handle) return std::nullopt;
#ifdef PAIRFUSE_MPI
  int is_running = 0;
  MPI_Initialized(&is_running);
  if (is_running == 0)
    throw InputError("--comm: mpi4py and pairfuse must be built with the same MPI library");
  return Communicator(MPI_Comm_f2c(*handle));
#else
  throw InputError(
      "--comm: this package was built without MPI; install it with -C cmake.define.PAIRFUSE_MPI=ON");
#endif
}

Fitted fit_request(const Settings& settings, nb::handle data, nb::handle edges, nb::handle show,
                   std::optional<int> handle) {
  const std::optional<Communicator> comm = communicator(handle);
  Request request;
  request.wording = {syntax(), "result."};
  const auto set_options = [&] {
    for (const auto& [name, values] : settings) {
      std::vector<std::string> texts(values.size());
      std::ranges::transform(values, texts.begin(), text_of);
      request.set(name, texts);
    }
  };
  comm ? comm->together(set_options) : set_options();
  std::optional<TableArgument> table;
  if (nb::isinstance<nb::bytes>(data)) {
    request.files.data = text_of(nb::borrow<nb::bytes>(data));
  } else {
    table.emplace(data);
  }
  const std::optional<EdgeList> list = edge_list(edges);
  const Poll poll = [&](const std::string& progress) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.empty() && !show.is_none()) show(to_python(progress));
  };
  const nb::gil_scoped_release unlock;
  return Fitted::fit(std::move(request), table ? &table->data() : nullptr, list ? &*list : nullptr, poll,
                     comm);
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const Error& error) {
    const nb::object kind = nb::module_::import_("pairfuse._errors").attr(type);
    PyErr_SetObject(kind.ptr(), respelt(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

/// These keep the interpreter's lock, so that no two threads use one result at once.
void bind_fitted(nb::module_& module) {
  nb::class_<Fitted>(module, "Fitted")
      .def_static("load", [](const nb::bytes& folder) { return Fitted::load(text_of(folder)); })
      .def("save",
           [](const Fitted& self, const nb::bytes& folder, bool force) { self.save(text_of(folder), force); })
      .def("__getstate__",
           [](const Fitted& self) {
             const std::string bytes = self.pack();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](Fitted& self, const nb::bytes& bytes) {
             new (&self) Fitted(Fitted::unpack({bytes.c_str(), bytes.size()}));
           })
      .def("table", [](const Fitted& self, std::string_view name) { return to_python(self.table(name)); })
      .def("labels", [](const Fitted& self) { return to_python(self.labels()); })
      .def("estimates", [](const Fitted& self) { return to_python(self.estimates()); })
      .def("covariance", [](const Fitted& self) { return to_python(self.covariance()); })
      .def("matrix", [](const Fitted& self, const std::string& name) { return to_python(self.matrix(name)); })
      .def("summary", [](const Fitted& self) { return to_python(self.summary()); })
      .def("text", [](const Fitted& self) { return respelt(self.text()); })
      .def("report", [](const Fitted& self) { return to_python(self.report()); })
      .def("coordinates", [](const Fitted& self) { return self.encoder().roles.coordinates; })
      .def("has_converged", &Fitted::has_converged)
      .def(
          "predict",
          [](const Fitted& self, nb::handle data, nb::handle edges, bool drop_unknown_edges) {
            const TableArgument table(data);
            const std::optional<EdgeList> list = edge_list(edges);
            return to_python(self.predict(table.data(), list ? &*list : nullptr, drop_unknown_edges));
          },
          "data"_a, "edges"_a.none(), "drop_unknown_edges"_a)
      .def(
          "cut",
          [](const Fitted& self, std::optional<Global> clusters, std::optional<Global> least,
             std::optional<double> lambda) {
            return to_python(self.cut({clusters, least, lambda}));
          },
          "clusters"_a.none(), "min_cluster_size"_a.none(), "lambda_"_a.none());
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  // A result that is alive at exit, as in a notebook's history, is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("version", version);
  module.def("options", options);
  module.def("respell", respelt);
  module.def("is_regression",
             [](const std::string& model) { return describe_model(model).outcome == Outcome::response; });
  module.def("edge_columns", columns_of_edges);
  bind_fitted(module);
  module.def("fit", fit_request, "settings"_a, "data"_a, "edges"_a.none(), "show"_a.none(), "comm"_a.none());
}

}  // namespace pairfuse::python
