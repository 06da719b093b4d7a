include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pairfuse)

install(TARGETS pairfuse EXPORT pairfuseTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pairfuse TYPE INCLUDE)
install(EXPORT pairfuseTargets NAMESPACE pairfuse:: DESTINATION ${package_folder})
configure_file(cmake/pairfuseConfig.cmake.in package/pairfuseConfig.cmake @ONLY)
write_basic_package_version_file(package/pairfuseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/LinkedLibraries.cmake ${PROJECT_BINARY_DIR}/package/pairfuseConfig.cmake
              ${PROJECT_BINARY_DIR}/package/pairfuseConfigVersion.cmake
        DESTINATION ${package_folder})
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

if(PAIRFUSE_PROGRAM)
  # On a cluster, MPI and HDF5 are often outside the system's folders.
  set_target_properties(pairfuse_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS pairfuse_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The pairfuse project")
  set(CPACK_PACKAGE_DESCRIPTION "The pairfuse program, with its static C++ library, headers and manual.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  list(JOIN pairfuse_debian_packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
  include(CPack)
endif()
