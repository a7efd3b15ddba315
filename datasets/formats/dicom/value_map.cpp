#include "datasets/formats/dicom/value_map.hpp"

#include "base/problems.hpp"
#include "datasets/formats/dicom/suv.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::string_view parametric_map = "1.2.840.10008.5.1.4.1.1.30";

Rescale rescale_of(const DicomAttributes& frame) {
  const bool mapped = frame.text("SOPClassUID") == parametric_map && frame.has("RealWorldValueSlope");
  const double slope = frame.number(mapped ? "RealWorldValueSlope" : "RescaleSlope").value_or(1);
  const double intercept = frame.number(mapped ? "RealWorldValueIntercept" : "RescaleIntercept").value_or(0);
  const double factor = frame.text("Modality") == "PT" ? suv_scale_of(frame).factor
                                                       : frame.number("DoseGridScaling").value_or(1);
  // A slope of 0 is valid in PET, for a slice without counts.
  if (slope * factor == 0 && frame.text("Modality") != "PT")
    throw InputError("damaged DICOM file: its rescale slope is 0");
  return {slope * factor, intercept * factor};
}

// PS3.3, C.11.2
std::function<double(double)> voi_of(const DicomAttributes& frame, double low, double high) {
  if (const auto table = read_lookup_table(frame, "VOILUTSequence", low < 0))
    return [table = *table](double value) { return table(value) / table.highest(); };
  const double width = frame.number("WindowWidth").value_or(0);
  const double centre = frame.number("WindowCenter").value_or(HUGE_VAL);
  if (width > 1 && centre - width / 2 < high && centre + width / 2 > low) {
    const std::string shape = frame.text("VOILUTFunction");
    if (shape == "SIGMOID")
      return [=](double value) { return 1 / (1 + std::exp(-4 * (value - centre) / width)); };
    low = centre - width / 2;
    high = low + (shape == "LINEAR_EXACT" ? width : width - 1);
  }
  return [=](double value) { return std::clamp((value - low) / (high - low), 0.0, 1.0); };
}

}  // namespace

ValueMap::ValueMap(const DicomAttributes& frame, const ValueRange& stored)
    : frame_(frame),
      table_(read_lookup_table(frame, "ModalityLUTSequence", stored.low < 0)),
      looked_up_(table_ ? ValueRange::of_bits(table_->bits, false) : stored),
      rescale_(table_ ? Rescale() : rescale_of(frame)),
      inverted_(frame.text("PhotometricInterpretation") == "MONOCHROME1" && looked_up_.whole) {
  if (inverted_)
    rescale_ = {-rescale_.slope, rescale_.intercept + rescale_.slope * (looked_up_.low + looked_up_.high)};
}

void ValueMap::apply(std::span<float> values) const {
  if (table_) {
    for (float& value : values) value = static_cast<float>((*table_)(value));
  }
  const auto [slope, intercept] = rescale_;
  for (float& value : values) value = static_cast<float>(value * slope + intercept);
}

std::function<double(double)> ValueMap::brightness() const {
  const auto [low, high] = std::minmax({looked_up_.low * rescale_.slope + rescale_.intercept,
                                        looked_up_.high * rescale_.slope + rescale_.intercept});
  auto voi = voi_of(frame_, low, high);
  if (!inverted_) return voi;
  // The window is for the values before their inversion.
  return [voi, sum = low + high](double value) { return 1 - voi(sum - value); };
}

}  // namespace cleanfold::datasets
