#pragma once

#include <map>
#include <string>

#include "base/files.hpp"
#include "records/fields.hpp"

namespace cleanfold::records {

/// The folder of a run that keeps what Python has exported. Its name cannot be an arm's.
inline constexpr const char* exports_folder = "@exports";

/// What Python made of a network while the run was planned. A file's name is the hash of its content.
struct ModelExport {
  fs::path graphs;   // the .pt2 file
  fs::path weights;  // model.pretrained as the library reads it; empty if that changes nothing

  Json network;                                 // what Python was asked to build
  std::map<std::string, std::string> versions;  // of Python and the libraries
  bool brings_weights = false;                  // whether the network was built with trained weights
  bool has_loss = false;
  bool standardizes_targets = false;  // whether it learns standardised targets in regression
  // The files are stored by the recipe, relative to the run.
  CLEANFOLD_JSON_FIELDS(ModelExport, network, versions, brings_weights, has_loss, standardizes_targets)
};

}  // namespace cleanfold::records
