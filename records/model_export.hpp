#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "records/fields.hpp"

namespace cleanfold::records {

/// The folder of a run that keeps what Python has exported. Its name cannot be an arm's.
inline constexpr const char* exports_folder = "@exports";

/// What Python made of a network while the run was planned. A file's name is the hash of its content.
struct ModelExport {
  Json network;         // what Python was asked to build
  std::string graphs;   // the .pt2 file
  std::string weights;  // model.pretrained as the library reads it; empty if that changes nothing
  std::map<std::string, std::string> versions;  // of Python and the libraries
  bool brings_weights = false;                  // whether the network was built with trained weights
  bool standardizes_targets = false;            // whether it learns standardised targets in regression
  CLEANFOLD_JSON_FIELDS(ModelExport, network, graphs, weights, versions, brings_weights, standardizes_targets)
};

}  // namespace cleanfold::records
