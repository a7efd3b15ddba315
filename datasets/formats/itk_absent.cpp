#include <fmt/format.h>

#include "base/problems.hpp"
#include "datasets/formats/itk.hpp"

namespace cleanfold {
namespace {

[[noreturn]] void refuse(std::string_view format) {
  throw InputError(
      fmt::format("this cleanfold was built without ITK, which reads {}; build it with ./dev build or with "
                  "ITK in CMAKE_PREFIX_PATH, or convert the scan to NIfTI",
                  format));
}

}  // namespace

void require_itk(std::string_view format) {
  refuse(format);
}

VolumeInfo read_itk_info(const TextHeader& header) {
  refuse(header.format());
}

Volume decode_itk(const TextHeader& header) {
  refuse(header.format());
}

std::string decompress_dicom(const fs::path&, std::size_t) {
  refuse("DICOM in the JPEG formats");
}

}  // namespace cleanfold
