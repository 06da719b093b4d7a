# What a program needs to link the static library. Both the build and the installed package read this file, with
# pairfuse_find_mode set to REQUIRED or QUIET. Each library is found, and added to the two lists.

find_package(Threads ${pairfuse_find_mode})
find_package(fmt ${pairfuse_find_mode})
find_package(hwy 1.0 ${pairfuse_find_mode})
set(pairfuse_targets Threads::Threads fmt::fmt hwy::hwy)
set(pairfuse_debian_packages libfmt-dev libhwy-dev)

if(pairfuse_with_mpi)
  find_package(MPI ${pairfuse_find_mode} COMPONENTS CXX)
  list(APPEND pairfuse_targets MPI::MPI_CXX)
  list(APPEND pairfuse_debian_packages libopenmpi-dev)
endif()

if(pairfuse_with_scotch)
  find_library(PTSCOTCH_LIBRARY ptscotch)
  find_library(SCOTCH_LIBRARY scotch)
  find_library(PTSCOTCHERR_LIBRARY ptscotcherr)
  if(PTSCOTCH_LIBRARY AND SCOTCH_LIBRARY AND PTSCOTCHERR_LIBRARY AND NOT TARGET pairfuse::ptscotch)
    add_library(pairfuse::ptscotch UNKNOWN IMPORTED)
    # Not every build of PT-Scotch brings the other two with it, as Debian's shared one does.
    set_target_properties(pairfuse::ptscotch PROPERTIES IMPORTED_LOCATION ${PTSCOTCH_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES "${PTSCOTCH_INCLUDE_DIR}"
                          INTERFACE_LINK_LIBRARIES "${SCOTCH_LIBRARY};${PTSCOTCHERR_LIBRARY}")
  endif()
  list(APPEND pairfuse_targets pairfuse::ptscotch)
  list(APPEND pairfuse_debian_packages libptscotch-dev)
endif()

if(pairfuse_with_igraph)
  find_package(PkgConfig ${pairfuse_find_mode})
  if(PkgConfig_FOUND)
    pkg_check_modules(IGRAPH ${pairfuse_find_mode} IMPORTED_TARGET igraph>=0.10)
  endif()
  list(APPEND pairfuse_targets PkgConfig::IGRAPH)
  list(APPEND pairfuse_debian_packages libigraph-dev pkg-config)
endif()
