cmake_minimum_required(VERSION 3.25)
# C is enabled because FindHDF5 probes the library with it.
project(pairfuse VERSION 0.1.0 DESCRIPTION "Finds which units behave alike, by fused estimation over MPI" LANGUAGES C CXX)

option(PAIRFUSE_TESTS "Build the tests and benchmarks" OFF)
option(PAIRFUSE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(PAIRFUSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
