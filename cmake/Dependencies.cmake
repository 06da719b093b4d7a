set(pairfuse_with_mpi ${PAIRFUSE_MPI})

set(pairfuse_with_scotch OFF)
if(PAIRFUSE_MPI AND PAIRFUSE_SCOTCH)
  find_path(PTSCOTCH_INCLUDE_DIR ptscotch.h PATH_SUFFIXES scotch)
  if(PTSCOTCH_INCLUDE_DIR)
    # Repeatable partitions need the contexts of version 7.
    file(STRINGS ${PTSCOTCH_INCLUDE_DIR}/ptscotch.h binds_contexts REGEX SCOTCH_contextBindDgraph)
    if(binds_contexts)
      set(pairfuse_with_scotch ON)
    endif()
  endif()
endif()

# igraph is GPL and heavy, and only --communities needs it.
set(pairfuse_with_igraph OFF)
if(PAIRFUSE_COMMUNITIES)
  find_package(PkgConfig)
  if(PkgConfig_FOUND)
    pkg_check_modules(IGRAPH QUIET igraph>=0.10)
  endif()
  if(IGRAPH_FOUND)
    set(pairfuse_with_igraph ON)
  endif()
endif()

# This changes MPI's own target, so a project that includes this one decides for itself.
if(PROJECT_IS_TOP_LEVEL)
  set(MPI_CXX_SKIP_MPICXX ON)
endif()
set(pairfuse_find_mode REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/LinkedLibraries.cmake)

# Headers that only the library's own sources read.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "pairfuse needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()
message(STATUS "pairfuse: MPI ${pairfuse_with_mpi}, PT-Scotch ${pairfuse_with_scotch}, igraph ${pairfuse_with_igraph}")

# What reads and writes files.
if(PAIRFUSE_PROGRAM OR PAIRFUSE_PYTHON OR PAIRFUSE_R)
  set(pairfuse_with_files ON)
  find_package(HDF5 REQUIRED COMPONENTS C)
  find_package(nlohmann_json REQUIRED)
  find_package(ZLIB REQUIRED)
  find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
  find_library(LZF_LIBRARY lzf REQUIRED)
  find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
  find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
endif()
if(PAIRFUSE_PROGRAM)
  find_package(CLI11 REQUIRED)
endif()
