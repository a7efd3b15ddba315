#include "datasets/formats/dicom/geometry.hpp"

#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::datasets {
namespace {

// The attributes of the image plane. A nuclear medicine reconstruction has them in its detector's item.
DicomAttributes plane_of(const DicomAttributes& file) {
  const DicomAttributes detector = file.item("DetectorInformationSequence");
  const bool reconstructed = file.text("ImageType").find("RECON") != std::string::npos;
  return reconstructed && detector.has("ImageOrientationPatient") ? detector : file.of_frame(0);
}

// Each frame's distance from the first frame, along the normal. Empty if the frames are not slices.
std::vector<double> frame_offsets(const DicomAttributes& file, std::size_t frames) {
  std::vector<double> offsets = file.numbers("GridFrameOffsetVector");
  if (offsets.size() >= frames) {
    for (std::size_t i = offsets.size(); i-- > 0;) offsets[i] -= offsets[0];
    return offsets;
  }
  const double step = file.number("SpacingBetweenSlices").value_or(0);
  const bool cine = file.has("FrameTime") || file.has("FrameTimeVector");
  const bool projections =
      file.text("Modality") == "NM" && file.text("ImageType").find("RECON") == std::string::npos;
  offsets.clear();
  for (std::size_t i = 0; i < frames && step != 0 && !cine && !projections; ++i)
    offsets.push_back(step * static_cast<double>(i));
  return offsets;
}

// The letter of PatientOrientation that is nearest to a direction.
char letter_of(const double* way) {
  const auto* largest =
      std::ranges::max_element(way, way + 3, {}, [](double part) { return std::abs(part); });
  return (*largest > 0 ? "LPH" : "RAF")[largest - way];
}

// On the screen, x runs to the patient's left or back, and y to the feet.
Vector on_screen(char letter) {
  if (letter == 'F' || letter == 'H') return {0, letter == 'F' ? 1.0 : -1.0, 0};
  return {letter == 'L' || letter == 'P' ? 1.0 : -1.0, 0, 0};
}

}  // namespace

std::vector<std::optional<Vector>> read_dicom_geometry(const DicomAttributes& file, VolumeInfo& info) {
  const std::size_t frames = info.size[0];
  const DicomAttributes first = file.of_frame(0);
  const DicomAttributes plane = plane_of(file);
  const std::vector<double> offsets = frame_offsets(file, frames);
  const bool placed_each = file.count_items("PerFrameFunctionalGroupsSequence") >= frames;
  const bool slices = frames == 1 || placed_each || !offsets.empty();

  const std::vector<double> o = plane.numbers("ImageOrientationPatient", 6);
  if (!o.empty() && slices) {
    info.set_step(2, {o[0], o[1], o[2]});
    info.set_step(1, {o[3], o[4], o[5]});
    info.set_step(0, cross(info.direction[2], info.direction[1]));
  }
  std::vector<double> spacing = first.numbers("PixelSpacing", 2);  // between rows, then between columns
  if (spacing.empty()) spacing = first.numbers("ImagerPixelSpacing", 2);
  spacing.resize(2);
  const double between =
      first.number("SpacingBetweenSlices").value_or(first.number("SliceThickness").value_or(0));
  info.spacing = {std::abs(between), std::abs(spacing[0]), std::abs(spacing[1])};

  std::vector<std::optional<Vector>> positions(frames);
  for (std::size_t i = 0; i < frames && slices; ++i) {
    const DicomAttributes frame = placed_each ? file.of_frame(i) : plane;
    const std::vector<double> own = frame.numbers("ImageOrientationPatient", 6);
    if (!std::ranges::equal(own, o, [](double a, double b) { return std::abs(a - b) < 0.01; }))
      throw InputError(
          "its frames differ in orientation; split it into stacks with a converter such as dcm2niix");
    const std::vector<double> at = frame.numbers("ImagePositionPatient", 3);
    if (at.empty()) continue;
    const double offset = placed_each || offsets.empty() ? 0 : offsets[i];
    const Vector& normal = info.direction[0];
    positions[i] = {at[0] + offset * normal[0], at[1] + offset * normal[1], at[2] + offset * normal[2]};
  }
  if (!positions[0] && offsets.size() > 1) info.set_step(0, info.direction[0], offsets[1]);
  return positions;
}

std::array<Vector, 3> upright_directions(const DicomAttributes& file) {
  std::string letters;  // anatomical directions along a row and down a column
  if (const std::vector<double> o = file.numbers("ImageOrientationPatient", 6); !o.empty())
    letters = {letter_of(o.data()), letter_of(&o[3])};
  if (const auto ways = split(file.text("PatientOrientation"), '\\'); ways.size() == 2)
    letters = {ways[0][0], ways[1][0]};
  const std::array<Vector, 3> as_stored = VolumeInfo().direction;
  const auto lengthwise =
      std::ranges::count_if(letters, [](char letter) { return letter == 'F' || letter == 'H'; });
  if (lengthwise != 1 || letters[1] == 'F' || letters.find_first_not_of("LRPAHF") != std::string::npos)
    return as_stored;
  return {as_stored[0], on_screen(letters[1]), on_screen(letters[0])};
}

}  // namespace cleanfold::datasets
