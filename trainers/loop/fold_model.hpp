#pragma once

#include "trainers/feed/covariates.hpp"
#include "trainers/objectives/objective.hpp"

namespace cleanfold::trainers {

/// A fold's model.safetensors: the weights, and everything else that was fitted on the training rows.
struct FoldModel {
  checkpoints::TensorMap weights;
  Scaling scaling;
  std::vector<CodedColumn> columns;
  ObjectiveSpec objective;
  checkpoints::Provenance provenance;  // is written, and not read back
  records::MaskInference inference;    // its flips only with predict.mirror
  CovariateCoding covariates;

  void write(const fs::path& file, const fs::path& staging, const std::vector<std::string>& classes) const {
    checkpoints::TensorFile content{weights,
                                    {{"format", "pt"},
                                     {"cleanfold.classes", json_line(classes)},
                                     {checkpoints::scaling_key, json_line(scaling)},
                                     {checkpoints::provenance_key, json_line(provenance)},
                                     {"cleanfold.output", json_line(objective)}}};
    if (!columns.empty()) content.metadata["cleanfold.columns"] = json_line(columns);
    if (!covariates.columns.empty()) content.metadata["cleanfold.covariates"] = json_line(covariates);
    if (!inference.flips.empty() || !inference.largest_component.empty())
      content.metadata["cleanfold.inference"] = json_line(inference);
    checkpoints::EncodedTensors(content).write(file, staging);
  }

  static FoldModel read(const fs::path& file) {
    checkpoints::TensorFile content = checkpoints::read_safetensors(file);
    content.metadata.try_emplace("cleanfold.columns", "[]");
    content.metadata.try_emplace("cleanfold.inference", "{}");
    content.metadata.try_emplace("cleanfold.covariates", "{}");
    const auto value = [&](const char* key) { return parse_json(content.metadata[key], file.string()); };
    return {std::move(content.tensors),
            value(checkpoints::scaling_key),
            value("cleanfold.columns"),
            value("cleanfold.output"),
            {},
            value("cleanfold.inference"),
            value("cleanfold.covariates")};
  }
};

}  // namespace cleanfold::trainers
