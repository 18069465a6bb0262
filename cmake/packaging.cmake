# Installs every header, whichever libraries are here: find_package looks for them where it runs.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB adapter_headers ${PROJECT_SOURCE_DIR}/adapters/*/include/sandsync)
install(DIRECTORY include/sandsync ${adapter_headers} TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)

set(config_dir ${CMAKE_INSTALL_DATADIR}/cmake/sandsync)
set(generated ${PROJECT_BINARY_DIR}/package/sandsync-config)
configure_package_config_file(cmake/sandsync-config.cmake.in ${generated}.cmake
                              INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${generated}-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES ${generated}.cmake ${generated}-version.cmake cmake/components.cmake
              cmake/dependencies.cmake DESTINATION ${config_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The sandsync project")
  set(CPACK_PACKAGE_FILE_NAME sandsync-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DESCRIPTION "The sandsync command, and the headers of its C++20 library.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
  include(CPack)
endif()
