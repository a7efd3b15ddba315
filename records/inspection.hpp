#pragma once

#include <string>
#include <vector>

#include "records/fields.hpp"

namespace cleanfold::records {

// During planning, a worker builds each requested model on the CPU and returns its ModelFacts.

struct ModelRequest {
  Json settings;  // see settings_to_json()
  std::vector<std::int64_t> input_shape;
  std::size_t outputs = 0;
  std::string file;     // see Recipe::model_file()
  std::string weights;  // the file of model.pretrained, if any
  bool standardizes_targets = false;
  // The release that began the run accepted this model, so passes of one sample only get a warning.
  bool accepted_before = false;
  bool stages_follow_weights = false;  // the experiment leaves the U-Net's stages open
  std::int64_t covariate_inputs = 0;   // see Covariates
  CLEANFOLD_JSON_FIELDS(ModelRequest, settings, input_shape, outputs, file, weights, standardizes_targets,
                        accepted_before, stages_follow_weights, covariate_inputs)
};

struct ModelFacts {
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  Json from_weights = Json::object();  // the settings that model.pretrained has decided, by key
  std::vector<std::string> notes;
  std::string warning;
  bool has_3d_weights = false;       // whether model.pretrained was trained on volumes
  std::string nnunet_dataset;        // the data set that model.pretrained was trained on, if it is nnU-Net's
  double activation_bytes = 0;       // what a training pass keeps for each sample; 0 for a built-in network
  std::optional<std::string> error;  // why the model cannot be trained; if set, the members above are not
  /// Set if the error is that the weights do not fit: what to do, as far as their tensors tell.
  std::optional<std::string> mismatch_remedy;
  CLEANFOLD_JSON_FIELDS(ModelFacts, parameters, trainable, from_weights, notes, warning, has_3d_weights,
                        nnunet_dataset, activation_bytes, error, mismatch_remedy)
};

struct Inspection {
  std::string cleanfold;           // the worker's version
  Json versions = Json::object();  // the versions of the worker's libraries
  Json gpus = Json::array();
  std::string driver_fault;        // CUDA's reason, if the machine has a GPU that it cannot use
  std::vector<ModelFacts> models;  // one for each request
  CLEANFOLD_JSON_FIELDS(Inspection, cleanfold, versions, gpus, driver_fault, models)
};

}  // namespace cleanfold::records
