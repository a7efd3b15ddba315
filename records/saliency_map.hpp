#pragma once

#include "records/fields.hpp"

namespace cleanfold::records {

/// An entry of a fold's previews.json, in a task without masks.
struct SaliencyMap {
  int row = 0;
  int sample = 0;  // that the map is of: `row`, or a member of its bag
  int slice = 0;   // of a volume: the one with the highest saliency
  int width = 0;
  std::vector<std::uint8_t> heat;  // cells that cover the image, line by line; the highest is 255
  CLEANFOLD_JSON_FIELDS(SaliencyMap, row, sample, slice, width, heat)
};

inline std::vector<SaliencyMap> read_saliency_maps(const std::filesystem::path& file) {
  return read_json_if_present(file).value_or(Json::array());
}

}  // namespace cleanfold::records
