#pragma once

#include <memory>

#include "io/results/output_folder.hpp"
#include "report/run_facts.hpp"
#include "session/request.hpp"

/// A fit from its input to its files, for the program, Python and R. The calls are collective.
namespace pairfuse {

/// One rank's share of a finished fit. It stays where it is, since the facts refer to the input.
struct Share {
  explicit Share(Input given) : input(std::move(given)) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  Input input;      ///< Without its problem, which the fit has used up.
  std::string job;  ///< Empty unless the fit had a folder, in which it could be resumed.
  Result result;
  RunFacts facts;
};

/// How many threads each of the given ranks is to be. Throws InputError for several of both.
int threads_beside(const Communicator& comm, const Options& options);
/// How many threads a fit of the request's files repays.
int threads_for_files(const Request& request);

/// Reads, fits and, if the request names a folder, keeps checkpoints and writes the results there. Only rank
/// 0 reports progress.
std::unique_ptr<Share> run_request(const Communicator& comm, const Request& request,
                                   const std::function<Input()>& read);

/// The facts for a text that the caller is shown, where those of the share are for the files.
RunFacts facts_in(const Wording& wording, const Share& share);

/// Writes result.h5.
void write_stored_result(const Communicator& comm, const std::string& path, const Options& options,
                         const Share& share);

/// Writes all files, and commits them.
void write_results(const Communicator& comm, OutputFolder& folder, const Options& options, Share& share);

}  // namespace pairfuse
