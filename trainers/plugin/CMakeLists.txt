# What a plug-in is built against, once installed.
include(CMakePackageConfigHelpers)
set(package lib/cmake/cleanfold)
configure_package_config_file(cleanfoldConfig.cmake.in cleanfoldConfig.cmake INSTALL_DESTINATION ${package})
write_basic_package_version_file(cleanfoldConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cleanfoldConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/cleanfoldConfigVersion.cmake
  DESTINATION ${package})
install(DIRECTORY include/ DESTINATION include)
