#include "datasets/formats/dicom/suv.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"

// This file follows QIBA's vendor-neutral pseudo-code for SUV.

namespace cleanfold::datasets {
namespace {

constexpr double hour = 3600;
constexpr double day = 24 * hour;
constexpr double head_start = 300;  // seconds by which a dynamic scan may start before the injection

[[noreturn]] void lacks(std::string_view what) {
  throw InputError("it lacks " + std::string(what));
}

double number_within(const DicomAttributes& attributes, const char* keyword, double low, double high) {
  const double value = attributes.number(keyword).value_or(0);
  if (value < low || value > high) lacks(std::string("a plausible ") + keyword);
  return value;
}

// HHMMSS.FFFFFF, of which the end may be left out.
double seconds_in(std::string time, const char* keyword) {
  std::erase(time, ':');
  time.resize(std::min(time.size(), time.find_first_of("+-")));
  if (time.size() < 4) lacks(keyword);
  time.resize(std::max<std::size_t>(time.size(), 6), '0');
  const auto digits = read_number(time).with_point;
  if (!digits) lacks(keyword);
  return std::floor(*digits / 10000) * hour + std::fmod(std::floor(*digits / 100), 100) * 60 +
         std::fmod(*digits, 100);
}

// YYYYMMDD
double days_in(const std::string& date, const char* keyword) {
  if (date.size() < 8 || !std::ranges::all_of(date.substr(0, 8), is_digit)) lacks(keyword);
  const int digits = std::stoi(date.substr(0, 8));
  const std::chrono::sys_days days =
      std::chrono::year(digits / 10000) / (digits / 100 % 100) / (digits % 100);
  return static_cast<double>(days.time_since_epoch().count());
}

// The time of day that the activities refer to.
double reference_time(const DicomAttributes& image, bool corrected) {
  const auto time = [&](const char* keyword) { return seconds_in(image.text(keyword), keyword); };
  const double middle = image.number("ActualFrameDuration").value_or(0) / 2000;
  if (!corrected) return time("AcquisitionTime") + middle;
  if (!image.has("AcquisitionTime") || std::remainder(time("SeriesTime") - time("AcquisitionTime"), day) <= 1)
    return time("SeriesTime");
  // SeriesTime is after the scan, so it is unusable. FrameReferenceTime runs to the start of a frame for GE,
  // and to its middle for other vendors.
  const double offset = number_within(image, "FrameReferenceTime", 0, 1000 * day) / 1000;
  if (!image.has("FrameReferenceTime")) lacks("FrameReferenceTime");
  return time("AcquisitionTime") + (image.text("Manufacturer").starts_with("GE") ? 0 : middle) - offset;
}

double share_of_dose_left(const DicomAttributes& image, const DicomAttributes& tracer) {
  const std::string correction = image.text("DecayCorrection");
  if (correction == "ADMIN") return 1;
  if (correction != "START" && correction != "NONE") lacks("DecayCorrection");
  const double half_life = number_within(tracer, "RadionuclideHalfLife", 1, HUGE_VAL);
  const std::string start = tracer.text("RadiopharmaceuticalStartDateTime");
  const std::string injected =
      start.size() > 8 ? start.substr(8) : tracer.text("RadiopharmaceuticalStartTime");
  const double injection = seconds_in(injected, "RadiopharmaceuticalStartTime");
  if (injection == 0) lacks("a RadiopharmaceuticalStartTime other than an anonymiser's midnight");
  double elapsed = reference_time(image, correction == "START") - injection;
  // Anonymisers may shift dates by different amounts, so dates are used only for a half-life over 4 hours.
  if (half_life > 4 * hour) {
    const char* date = image.has("AcquisitionDate") ? "AcquisitionDate" : "SeriesDate";
    elapsed += day * (days_in(image.text(date), date) - days_in(start, "RadiopharmaceuticalStartDateTime"));
  } else if (elapsed < -head_start) {
    elapsed += day;
  }
  if (elapsed < -head_start || std::abs(elapsed) > 8 * half_life)
    lacks("a plausible time between injection and scan");
  return std::exp2(-elapsed / half_life);
}

}  // namespace

SuvScale suv_scale_of(const DicomAttributes& image) try {
  const std::string units = image.text("Units");
  const std::string kind = image.text("SUVType");
  if (units == "GML" && (kind.empty() || kind == "BW")) return {};
  if (units != "BQML") return {.obstacle = "its Units are not BQML"};
  const DicomAttributes tracer = image.item("RadiopharmaceuticalInformationSequence");
  const double grams = 1000 * number_within(image, "PatientWeight", 0.005, 700);
  const double becquerels = number_within(tracer, "RadionuclideTotalDose", 1e4, 1e11);
  return {grams / (becquerels * share_of_dose_left(image, tracer))};
} catch (const InputError& error) {
  return {.obstacle = error.what()};
}

}  // namespace cleanfold::datasets
