find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The linker keeps the first copy of an inline function, so none may be compiled for size.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp conversions.cpp)
# nanobind's own sources are not held to this project's warnings.
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_core PRIVATE pairfuse_io)
if(NOT APPLE)
  # Only the module's entry is exported, so that nothing clashes with another extension's libraries.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
if(PAIRFUSE_MPI)
  target_compile_definitions(_core PRIVATE PAIRFUSE_MPI)
  target_link_libraries(_core PRIVATE MPI::MPI_CXX)
endif()
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core LIBRARY DESTINATION pairfuse)
