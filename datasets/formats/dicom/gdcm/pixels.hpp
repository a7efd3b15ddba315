#pragma once

#include <gdcmFile.h>
#include <nlohmann/json.hpp>

namespace cleanfold {

/// Its message is for the user.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// As in ParsedDicom.
struct DecodedPixels {
  std::string bytes, colours;
  bool planar = false;
  int precision = 0;
};

inline gdcm::Tag pixel_data_tag() {
  return {0x7fe0, 0x0010};
}

/// Null unless the pixels are of floating point.
const gdcm::ByteValue* float_pixels(const gdcm::DataSet& elements);

/// `bytes` of them, which lie within the last `room` bytes of the file if they are compressed.
DecodedPixels decode_pixels(const gdcm::File& file, const nlohmann::json& attributes, std::size_t bytes,
                            std::size_t room);

}  // namespace cleanfold
