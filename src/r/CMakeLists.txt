# The R package's library, pairfuse.so. package/tools/build.sh builds this when the package is installed.
find_program(RSCRIPT Rscript HINTS $ENV{R_HOME}/bin REQUIRED)
execute_process(COMMAND ${RSCRIPT} --no-init-file -e "cat(R.home('include'))"
                OUTPUT_VARIABLE r_headers COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${RSCRIPT} --no-init-file -e "cat(system.file('include', package = 'cpp11', mustWork = TRUE))"
                OUTPUT_VARIABLE cpp11_headers COMMAND_ERROR_IS_FATAL ANY)

add_library(pairfuse_r MODULE calls.cpp from_r.cpp handle.cpp to_r.cpp)
set_target_properties(pairfuse_r PROPERTIES OUTPUT_NAME pairfuse PREFIX "" SUFFIX .so CXX_VISIBILITY_PRESET hidden
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/r)
target_include_directories(pairfuse_r SYSTEM PRIVATE ${r_headers})
# Searched last, since cpp11 brings an old copy of fmt's headers.
target_compile_options(pairfuse_r PRIVATE -idirafter${cpp11_headers})
target_link_libraries(pairfuse_r PRIVATE pairfuse_io nlohmann_json::nlohmann_json)
# R's own symbols come from the process that loads the library.
target_link_options(pairfuse_r PRIVATE "$<IF:$<PLATFORM_ID:Darwin>,LINKER:-undefined$<COMMA>dynamic_lookup,LINKER:--exclude-libs$<COMMA>ALL>")
