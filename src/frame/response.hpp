#pragma once

#include "frame/frame.hpp"

/// A regression's response. All calls that take a frame or a communicator are collective.
namespace pairfuse {

/// For a fit: a response or a status of texts must be yes and no, or two labels of which `event` is one. Only
/// one that `is_binary` may be texts without an event.
void check_response_labels(const Frame& frame, std::size_t column, bool is_binary, const std::string& event);

/// The numbers, or else 1 for the event and 0 for the one other label. With no event named, labels must be
/// yes and no. A missing cell is NaN.
std::vector<double> read_response(const Frame& frame, std::size_t column, const std::string& event);

/// The same for a survival time's status, which must be 0 or 1.
std::vector<double> read_status(const Frame& frame, std::size_t column, const std::string& event);

/// Whether a response is a share of its trials: it is never above 1, and somewhere it cannot be a count.
bool are_shares(const Communicator& comm, const std::vector<double>& y, const std::vector<double>& trials);

/// Why y cannot be a number of successes, or nothing. Of one trial it may be any fraction, as it may of an
/// effective number of trials that is not whole.
std::string_view fraction_objection(double y, double trials);

/// Makes shares into numbers of successes, and refuses a response that is neither.
void as_successes(const Frame& frame, std::size_t column, const std::vector<double>& trials, bool has_shares,
                  std::vector<double>& y);

}  // namespace pairfuse
