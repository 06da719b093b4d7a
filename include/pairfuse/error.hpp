#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace pairfuse {

/// A failure that every rank of the communicator throws together, with the same message.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data or the options are at fault, and the message says how.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The fit stopped because `Checkpoints::stop_requested` said so, and can be resumed.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// An input error about one or two units. The message gives their numbers; a caller that knows their
/// names can word it again with `describe`.
class UnitError : public InputError {
 public:
  UnitError(std::vector<std::int64_t> units, std::string cause);

  [[nodiscard]] const std::vector<std::int64_t>& units() const { return units_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] std::string describe(const std::vector<std::string>& names) const;

 private:
  std::vector<std::int64_t> units_;
  std::string cause_;
};

}  // namespace pairfuse
