include(cmake/worker_dependencies.cmake)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(JPEG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_path(BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_package(ITK 5.1 REQUIRED COMPONENTS ITKGDCM ITKIOMeta ITKIONRRD)

# libzip's own CMake package insists on its command-line tools, which distributions ship apart.
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
add_library(libzip::zip UNKNOWN IMPORTED)
set_target_properties(libzip::zip PROPERTIES
  IMPORTED_LOCATION ${ZIP_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ZIP_INCLUDE_DIR})
get_filename_component(library_dir ${ZIP_LIBRARY} DIRECTORY)
