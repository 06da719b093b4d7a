file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     base/*.cpp parallel/*.cpp model/*.cpp graph/*.cpp solver/*.cpp select/*.cpp api/*.cpp)
add_library(pairfuse STATIC ${library_sources})
add_library(pairfuse::pairfuse ALIAS pairfuse)
target_include_directories(pairfuse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(pairfuse SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
target_compile_features(pairfuse PUBLIC cxx_std_20)
target_link_libraries(pairfuse PUBLIC MPI::MPI_CXX PRIVATE fmt::fmt hwy::hwy $<BUILD_INTERFACE:Eigen3::Eigen>)
set_source_files_properties(api/fit.cpp PROPERTIES COMPILE_DEFINITIONS PAIRFUSE_VERSION="${PROJECT_VERSION}")
