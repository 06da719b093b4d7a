#pragma once

#include <string>
#include <string_view>

#include "frame/problem.hpp"

/// A file NAME_fuzz.cpp that defines `read_fuzzed` becomes the libFuzzer program NAME_fuzz.
namespace pairfuse::fuzz {

/// Hands the bytes to a reader. InputError is the right answer to bad input; any other exception is a fault.
void read_fuzzed(const Communicator& comm, std::string_view bytes);

/// The path of a file in memory that holds the bytes until the next call with this name.
std::string as_file(const std::string& name, std::string_view bytes);

/// A promise of the reader's about what it accepted.
void expect(bool holds, const char* promise);

/// Eight units for a graph to join.
Input few_units(const Communicator& comm, bool named);
/// The promises of every reader of graphs.
void expect_a_graph(const Input& input);

}  // namespace pairfuse::fuzz
