# What is installed beside the programs, and `cpack`'s archive of it all. The archive holds no libraries:
# LibTorch alone is hundreds of megabytes, and MPI has to be the one whose mpirun starts the ranks.
include(GNUInstallDirs)

if(CLEANFOLD_CUDA)
  set(flavour cuda)
else()
  set(flavour cpu)
endif()

# Where the libraries of the build are missing, those of the prefix that it was unpacked into are used.
set_property(TARGET cleanfold cleanfold-dicom cleanfold-worker APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")

# The packages of ./dev's environment, less what only building needs.
set(lists ${PROJECT_SOURCE_DIR}/env/build.txt ${PROJECT_SOURCE_DIR}/env/${flavour}.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lists})
set(runtime_packages)
foreach(file IN LISTS lists)
  file(STRINGS ${file} packages REGEX "^[a-z]")
  list(APPEND runtime_packages ${packages})
endforeach()
list(FILTER runtime_packages EXCLUDE REGEX
  "^(sysroot_.*|cmake|ninja|ccache|gtest|cli11|libboost-headers|nlohmann_json|cuda-nvcc|cuda-.*-dev)(=|$)")
list(TRANSFORM runtime_packages REPLACE "^gxx=" "libstdcxx>=")
list(TRANSFORM runtime_packages REPLACE "-devel=" "=")
list(JOIN runtime_packages "\n" runtime_packages)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/packages.txt CONTENT "${runtime_packages}\n")

install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md packaging/INSTALL.md ${PROJECT_BINARY_DIR}/packages.txt TYPE DOC)
install(DIRECTORY docs configs TYPE DOC
  PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN runs EXCLUDE)

install(DIRECTORY python DESTINATION share/cleanfold PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME cleanfold-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}-${flavour})
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/[.]env/" "/[.]bundle/" "/[.]git/" "/build/" "/runs/")
include(CPack)
