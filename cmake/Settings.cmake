# Nothing here reaches a project that includes this one.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
# Where that project names no build type, the solver is still optimised.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The packages link the static libraries into shared ones, and use the same object files as the program.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# No -march: the kernels choose their instruction set at run time.
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno)
if(NOT APPLE)
  # Otherwise position-independent code may not inline a function that another library could replace.
  add_compile_options(-fno-semantic-interposition)
endif()
if(PAIRFUSE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
