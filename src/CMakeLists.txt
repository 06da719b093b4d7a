file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     base/*.cpp parallel/*.cpp model/*.cpp graph/*.cpp solver/*.cpp select/*.cpp api/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/parallel/session[.]cpp$")
add_library(pairfuse STATIC ${library_sources})
add_library(pairfuse::pairfuse ALIAS pairfuse)
target_include_directories(pairfuse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(pairfuse SYSTEM PRIVATE ${PTSCOTCH_INCLUDE_DIR})
target_compile_features(pairfuse PUBLIC cxx_std_20)
target_link_libraries(pairfuse PUBLIC MPI::MPI_CXX PRIVATE ${pairfuse_private_targets} $<BUILD_INTERFACE:Eigen3::Eigen>)
set_source_files_properties(api/fit.cpp PROPERTIES COMPILE_DEFINITIONS PAIRFUSE_VERSION="${PROJECT_VERSION}")
if(pairfuse_with_igraph)
  set_source_files_properties(select/communities.cpp PROPERTIES COMPILE_DEFINITIONS PAIRFUSE_IGRAPH)
endif()

if(NOT PAIRFUSE_PROGRAM)
  return()
endif()

file(GLOB frame_sources CONFIGURE_DEPENDS frame/*.cpp)
add_library(pairfuse_frame STATIC ${frame_sources})
target_include_directories(pairfuse_frame PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pairfuse_frame PUBLIC pairfuse fmt::fmt PRIVATE ${UTF8PROC_LIBRARY})

find_package(ZLIB REQUIRED)
file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS report/*.cpp io/*.cpp)
add_library(pairfuse_io STATIC ${io_sources} parallel/session.cpp)
target_link_libraries(pairfuse_io PUBLIC pairfuse_frame PRIVATE HDF5::HDF5 nlohmann_json::nlohmann_json ${LZF_LIBRARY} ZLIB::ZLIB)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(pairfuse_cli ${cli_sources})
set_target_properties(pairfuse_cli PROPERTIES OUTPUT_NAME pairfuse)
target_link_libraries(pairfuse_cli PRIVATE pairfuse_io CLI11::CLI11)
