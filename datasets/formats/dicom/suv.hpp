#pragma once

#include "datasets/formats/dicom/attributes.hpp"

namespace cleanfold::datasets {

/// The factor from the units of a PET image to standardised uptake values (SUV) by body weight.
struct SuvScale {
  double factor = 1;
  std::string obstacle;  // why no conversion is possible: "it lacks PatientWeight"
};

SuvScale suv_scale_of(const DicomAttributes& image);

}  // namespace cleanfold::datasets
