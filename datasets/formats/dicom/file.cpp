#include "datasets/formats/dicom/file.hpp"

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/dicom/geometry.hpp"
#include "datasets/formats/dicom/suv.hpp"
#include "datasets/formats/dicom/value_map.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_frames = 100'000;

// If an anonymiser has removed PatientID, the study's UID is the best remaining identifier of the patient.
std::string patient_of(const DicomAttributes& file) {
  constexpr std::array placeholders = {
      "",   "anon", "anonymised", "anonymized", "anonymous", "deidentified", "id",
      "na", "noid", "none",       "patient",    "patientid", "removed",      "unknown"};
  const bool removed = std::ranges::count(placeholders, normalize_name(file.text("PatientID"))) > 0;
  return file.text(removed ? "StudyInstanceUID" : "PatientID");
}

void refuse_several_pictures(const DicomAttributes& file) {
  const std::string type = file.text("ImageType");
  if (type.find("MOSAIC") != std::string::npos)
    throw InputError(
        "it is a mosaic, whose tiles are the slices of a volume; convert the series with dcm2niix");
  const double volumes =
      file.number("NumberOfTimeSlots").value_or(1) * file.number("NumberOfRRIntervals").value_or(1);
  if (file.text("Modality") == "NM" && type.find("RECON") != std::string::npos && volumes > 1)
    throw InputError(
        "it is a time series of volumes; convert it with dcm2niix, and list one volume or all as channels");
  if (file.has("TotalPixelMatrixRows") && file.number("NumberOfFrames") > 1)
    throw InputError("it is a slide, whose frames are tiles; cut it into images, as with OpenSlide");
}

std::vector<LookupTable> palette_of(const DicomAttributes& file, const PixelFormat& format) {
  // A label map's palette is only for display: the indices are the labels.
  if (file.text("PhotometricInterpretation") != "PALETTE COLOR" || file.has("SegmentSequence")) return {};
  std::vector<LookupTable> tables;
  for (const char* colour : {"Red", "Green", "Blue"})
    tables.push_back(read_palette_table(file, colour, format.is_signed));
  return tables;
}

void describe_values(const DicomAttributes& file, const PixelFormat& format, VolumeInfo& info) {
  info.modality = file.text("Modality");
  info.scanner = trim(file.text("Manufacturer") + ' ' + file.text("ManufacturerModelName"));
  const std::vector<LookupTable> palette = palette_of(file, format);
  info.channels = palette.empty() ? format.samples : palette.size();
  info.channels_last = info.channels > 1;
  info.range = palette.empty() ? format.range() : ValueRange{0, 0, true};
  for (const LookupTable& table : palette) info.range.high = std::max(info.range.high, table.highest());
  if (info.channels > 1) return;
  for (std::size_t index = 0; index < format.frames; ++index) {
    const ValueRange range = ValueMap(file.of_frame(index), format.range()).range();
    info.range = index == 0 ? range : info.range.joined(range);
  }
  constexpr std::array projections{"CR", "DR", "DX", "IO", "MG", "PX", "RF", "RG", "XA"};
  const bool digital_x_ray = file.text("SOPClassUID").starts_with("1.2.840.10008.5.1.4.1.1.1.");
  info.radiograph = !format.is_float && (digital_x_ray || std::ranges::count(projections, info.modality) > 0);
  if (info.modality != "PT") return;
  const std::string obstacle = suv_scale_of(file.of_frame(0)).obstacle;
  info.in_suv = obstacle.empty();
  info.note =
      info.in_suv ? "SUV by body weight" : "PET in the file's own units and not as SUV, since " + obstacle;
}

// PS3.3, C.12.1.1.2. ICU knows the character sets other than UTF-8 by their ISO-IR numbers.
std::string encoding_of(const DicomAttributes& file) {
  const std::string set = file.text("SpecificCharacterSet");
  if (set == "ISO_IR 192") return "utf-8";
  const std::string name = set.starts_with("ISO_IR ") ? "iso-ir-" + set.substr(7) : set;
  return !name.empty() && is_encoding(name) ? name : "iso-8859-1";
}

std::vector<Segment> segments_of(const DicomAttributes& file) {
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < file.count_items("SegmentSequence"); ++i) {
    const DicomAttributes item = file.item("SegmentSequence", i);
    const auto number = static_cast<int>(std::clamp(item.number("SegmentNumber").value_or(0), 0.0, 65535.0));
    const std::string label = item.text("SegmentLabel");
    const std::string name = label.empty() ? fmt::format("Segment {}", number) : label;
    if (number > 0) segments.push_back({to_utf8(name, "SegmentLabel", encoding_of(file)), number});
  }
  return segments;
}

}  // namespace

bool is_dicom(std::string_view bytes) {
  constexpr std::size_t preamble = 128;
  if (bytes.size() >= preamble && bytes.substr(preamble).starts_with("DICM")) return true;
  // Without a preamble, an element of group 2 or 8 comes first, and a UID follows soon.
  return (bytes.starts_with("\2\0"sv) || bytes.starts_with("\x08\0"sv)) &&
         bytes.substr(0, 512).find("1.2.840.10008.") != std::string_view::npos;
}

std::optional<DicomFile> read_dicom_header(const fs::path& path) {
  if (!is_dicom(MappedFile(path).bytes())) throw InputError("damaged DICOM file: it has no signature");
  const ParsedDicom header = parse_dicom_header(path);
  const DicomAttributes& attributes = header.attributes;
  if (!attributes.has("Rows")) {
    if (header.is_of_an_image)
      throw InputError("damaged DICOM file: it ends before its pixels; copy it again");
    return std::nullopt;
  }
  refuse_several_pictures(attributes);
  const PixelFormat format(attributes);
  if (format.frames > max_frames)
    throw InputError(
        fmt::format("its header claims {} frames, and the limit is {}", format.frames, max_frames));
  // Not in one initialiser: GCC 14 destroys nested members twice if a later one throws.
  DicomFile file{.path = path, .room = header.room};
  file.pixel_bytes = format.bytes_in(header);
  file.upright = upright_directions(attributes);
  file.series = attributes.text("SeriesInstanceUID");
  file.description = attributes.text("SeriesDescription");
  file.info.size = {format.frames, format.rows, format.columns};
  file.info.patient = patient_of(attributes);
  file.positions = read_dicom_geometry(attributes, file.info);
  file.info.segments = segments_of(attributes);
  describe_values(attributes, format, file.info);
  return file;
}

DicomFrames::DicomFrames(const DicomFile& file)
    : parsed_(parse_dicom_pixels(file.path, file.pixel_bytes, file.room)), format_(parsed_.attributes) {
  if (Extent{format_.frames, format_.rows, format_.columns} != file.info.size ||
      parsed_.pixels.size() != file.pixel_bytes)
    throw InputError("it changed while it was read; try again");
}

void DicomFrames::read(std::size_t index, std::span<float> values) const {
  const std::vector<LookupTable> palette = palette_of(attributes(), format_);
  const std::span<float> stored = values.first(format_.rows * format_.columns * format_.samples);
  format_.read_frame(parsed_, index, stored);
  if (!palette.empty()) {
    for (std::size_t i = values.size(); i-- > 0;)
      values[i] = static_cast<float>(palette[i % 3](stored[i / 3]));
  } else if (format_.samples == 1) {
    ValueMap(attributes().of_frame(index), format_.range()).apply(values);
  }
}

std::function<double(double)> DicomFrames::brightness() const {
  return ValueMap(attributes().of_frame(0), format_.range()).brightness();
}

}  // namespace cleanfold::datasets
