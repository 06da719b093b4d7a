#pragma once

#include <cstdint>
#include <string>

#include "parallel/ownership.hpp"

/// What the reader and the writer of HDF5 share. Datasets are tables, of which each rank reads or writes a
/// run of rows.
namespace pairfuse {

/// To be called before MPI is initialised. HDF5 would otherwise clean up in MPI_Finalize or at exit, and
/// crash there on a file that could not be closed, as on a full disk.
void start_hdf5();

bool is_hdf5(const std::string& path);

/// HDF5's type for such a value.
std::int64_t native(double value);
std::int64_t native(Global value);

/// Owns an HDF5 identifier.
class Hdf5Id {
 public:
  Hdf5Id(std::int64_t id, int (*closer)(std::int64_t)) : id_(id), close_(closer) {}
  ~Hdf5Id() {
    if (id_ >= 0) close_(id_);
  }
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;

  operator std::int64_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  std::int64_t id_;
  int (*close_)(std::int64_t);
};

/// Selects a run of rows in a dataset's space, and returns a space for them in memory.
std::int64_t select_rows(std::int64_t space, std::size_t first, std::size_t count);

}  // namespace pairfuse
