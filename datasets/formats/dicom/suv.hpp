#pragma once

#include "datasets/formats/dicom/attributes.hpp"

namespace cleanfold {

/// From the units of a PET image to standardised uptake values by body weight.
struct SuvScale {
  double factor = 1;
  std::string obstacle;  // why it stays in its own units: "it lacks PatientWeight"
};

SuvScale suv_scale_of(const DicomAttributes& image);

}  // namespace cleanfold
