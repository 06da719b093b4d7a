#include "pairfuse/catalogue.hpp"

#include "graph/builder.hpp"
#include "model/registry.hpp"

namespace pairfuse {

const ModelInfo& describe_model(std::string_view name) { return find_model(name); }

bool is_built_in_graph(const std::string& graph) { return GraphSpec::is_built_in(graph); }

}  // namespace pairfuse
