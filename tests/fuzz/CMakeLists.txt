option(PAIRFUSE_FUZZ "Build a libFuzzer program from each tests/fuzz/*_fuzz.cpp; needs clang" OFF)

file(GLOB harnesses CONFIGURE_DEPENDS *_fuzz.cpp)
# Two harnesses make their input with these.
find_package(ZLIB REQUIRED)
set(harness_libraries HDF5::HDF5 ZLIB::ZLIB)
if(NOT PAIRFUSE_FUZZ)
  # Never built: it gives clang-tidy the harnesses' flags.
  add_library(pairfuse_harnesses OBJECT EXCLUDE_FROM_ALL harness.cpp ${harnesses})
  target_link_libraries(pairfuse_harnesses PRIVATE pairfuse_io ${harness_libraries})
  return()
endif()

set(cli ${PROJECT_SOURCE_DIR}/src/cli)
add_library(pairfuse_harness OBJECT harness.cpp ${cli}/arguments.cpp ${cli}/config_file.cpp ${cli}/fit_request.cpp)
target_link_libraries(pairfuse_harness PUBLIC pairfuse_io CLI11::CLI11 ${harness_libraries})
target_compile_options(pairfuse_harness PUBLIC -fsanitize=fuzzer-no-link)
target_compile_options(pairfuse_frame PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(pairfuse_io PRIVATE -fsanitize=fuzzer-no-link)
# Of the library, only the code that reads files guides the fuzzer: counting branches would slow the solver's tests.
file(GLOB checkpoint_sources ${PROJECT_SOURCE_DIR}/src/api/checkpoint/*.cpp)
set_property(SOURCE ${checkpoint_sources} TARGET_DIRECTORY pairfuse APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
target_link_options(pairfuse INTERFACE -fsanitize=fuzzer-no-link)

foreach(source IN LISTS harnesses)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE pairfuse_harness)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
