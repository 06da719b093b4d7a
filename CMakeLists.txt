cmake_minimum_required(VERSION 3.25)
# C is enabled because FindHDF5 probes the library with it.
project(pairfuse VERSION 0.1.0 DESCRIPTION "Finds which units behave alike, by fused estimation over MPI" LANGUAGES C CXX)

# As part of another project, only the library is built by default.
option(PAIRFUSE_PROGRAM "Build the pairfuse program" ${PROJECT_IS_TOP_LEVEL})
option(PAIRFUSE_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(PAIRFUSE_TESTS "Build the tests and benchmarks" OFF)
option(PAIRFUSE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(PAIRFUSE_INSTALL)
  include(cmake/Install.cmake)
endif()

if(PAIRFUSE_TESTS)
  if(NOT PAIRFUSE_PROGRAM)
    message(FATAL_ERROR "PAIRFUSE_TESTS needs PAIRFUSE_PROGRAM")
  endif()
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/huber)
endif()
