#pragma once

#include <gdcmFile.h>
#include <nlohmann/json.hpp>

namespace cleanfold::datasets {

/// An error whose message is shown to the user.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// See ParsedDicom for the members.
struct DecodedPixels {
  std::string bytes, colours;
  bool planar = false;
  int precision = 0;
};

inline gdcm::Tag pixel_data_tag() {
  return {0x7fe0, 0x0010};
}

/// Null unless the pixels are floating-point.
const gdcm::ByteValue* float_pixels(const gdcm::DataSet& elements);

/// `bytes` is the size of the decoded pixels. Compressed pixels must lie within the file's last `room` bytes.
DecodedPixels decode_pixels(const gdcm::File& file, const nlohmann::json& attributes, std::size_t bytes,
                            std::size_t room);

}  // namespace cleanfold::datasets
