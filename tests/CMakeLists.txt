find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/MpiTest.cmake)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp */*_test.cpp)
add_executable(pairfuse_tests ${test_sources})
target_include_directories(pairfuse_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pairfuse_tests PRIVATE pairfuse_io GTest::gtest)
target_compile_options(pairfuse_tests PRIVATE -O1)
set_property(SOURCE support/thread_ranks.cpp PROPERTY COMPILE_OPTIONS -fno-access-control)
add_mpi_test(pairfuse_tests 1 2 3 7)
add_test(NAME pairfuse_tests_on_3_threads COMMAND pairfuse_tests --threads 3)
set_tests_properties(pairfuse_tests_on_3_threads PROPERTIES TIMEOUT 600)

add_executable(pairfuse_sweep_bench bench/sweep_bench.cpp)
target_link_libraries(pairfuse_sweep_bench PRIVATE pairfuse_io benchmark::benchmark)

add_executable(pairfuse_library_bench bench/library_bench.cpp)
target_link_libraries(pairfuse_library_bench PRIVATE pairfuse_io)

add_subdirectory(fuzz)

add_library(pairfuse_keep_plugins OBJECT EXCLUDE_FROM_ALL sanitize/keep_plugins.cpp)
if(PAIRFUSE_SANITIZE)
  target_link_libraries(pairfuse_io INTERFACE $<TARGET_OBJECTS:pairfuse_keep_plugins>)
  add_dependencies(pairfuse_io pairfuse_keep_plugins)
endif()
