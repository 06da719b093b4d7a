#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "parallel/ownership.hpp"

/// What the reader and the writer of HDF5 share. Datasets are tables, of which each rank has a run of rows.
namespace pairfuse {

/// HDF5 starts on first use, but a program that initialises MPI should call this before. A parallel build of
/// HDF5 would otherwise clean up in MPI_Finalize, and crash there on a file that could not be closed.
void start_hdf5();

bool is_hdf5(const std::string& path);

/// To be held for every use of HDF5, its constants included, since most builds of it are not thread-safe. It
/// may be nested, but not held across a collective call: the other ranks may be threads that wait for it.
class Hdf5Lock {
 public:
  Hdf5Lock();
  ~Hdf5Lock();
  Hdf5Lock(const Hdf5Lock&) = delete;
  Hdf5Lock& operator=(const Hdf5Lock&) = delete;

 private:
  // The host process's handler of errors, which is set aside meanwhile.
  int (*handler_)(std::int64_t, void*) = nullptr;
  void* handler_data_ = nullptr;
};

/// Owns an HDF5 identifier, which is negative if the call that made it failed.
class Hdf5Id {
 public:
  Hdf5Id(std::int64_t id, int (*closer)(std::int64_t)) : id_(id), close_(closer) {}
  ~Hdf5Id() { close(); }
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;

  operator std::int64_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  /// Closing writes what is cached, and so can fail.
  bool close();

 private:
  std::int64_t id_;
  int (*close_)(std::int64_t);
};

/// Properties of this class for making an object with no time stamp, so that equal results are equal files.
Hdf5Id without_times(std::int64_t kind);

Hdf5Id open_hdf5(const std::string& path);
/// Opens a copy of a file's bytes.
Hdf5Id open_hdf5_image(std::string_view image);
/// In the format of HDF5 1.10, the first in which all metadata have checksums.
Hdf5Id create_hdf5(const std::string& path);

/// Selects a run of rows in a dataset's space, and returns a space for them in memory.
Hdf5Id select_rows(std::int64_t space, std::size_t first, std::size_t count);

}  // namespace pairfuse
