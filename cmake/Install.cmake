include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS ticktally EXPORT ticktally INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ticktally TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ticktally)
install(EXPORT ticktally NAMESPACE ticktally:: FILE ticktally-config.cmake
  DESTINATION ${package_dir})
write_basic_package_version_file(ticktally-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ticktally-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the .pc file, so that any --prefix works and the tree can be moved.
function(ticktally_pkg_config name description requires)
  file(RELATIVE_PATH to_include
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

ticktally_pkg_config(ticktally "Lets a Linux program measure itself" "")

if(TICKTALLY_PROFILER)
  install(TARGETS ticktally-command)
  install(TARGETS ticktally-profile EXPORT ticktally INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  ticktally_pkg_config(ticktally-profile "Records, reads, analyses and exports profiles"
    "ticktally = ${PROJECT_VERSION}")
endif()
