#include "datasets/formats/text_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/units.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t max_text_header_bytes = 1 << 20;
// MetaIO copies values into buffers of a fixed size.
constexpr std::size_t max_metaimage_line = 490;

void set_data_file(TextHeader& header, std::string_view name) {
  if (name.starts_with("LIST") || name.find('%') != std::string_view::npos) {
    throw InputError("expected the voxels in one file, found a list of files; save the volume as one");
  }
  header.data_file = header.path.parent_path() / name;
  header.offset = 0;
  std::error_code ignored;
  if (!fs::is_regular_file(header.data_file, ignored)) {
    throw InputError(fmt::format("its voxels are missing: {}; put that file beside the header",
                                 no_such_file(header.data_file, std::string(name))));
  }
}

// `value` has a quoted unit for each axis. With `of_space`, all must be units of length; otherwise an axis
// may be time or channels.
void read_nrrd_units(TextHeader& header, std::string_view value, bool of_space) {
  const std::vector<std::string> parts = split(value, '"');
  std::set<double> found;
  for (std::size_t i = 1; i < parts.size(); i += 2) {
    if (const auto millimetres = millimetres_in(parts[i])) {
      found.insert(*millimetres);
    } else if (of_space && i < 6 && !parts[i].empty() && !lower(parts[i]).starts_with("pixel") &&
               parts[i] != "???") {
      throw InputError(
          fmt::format(R"(expected a unit of length, found {}; write "mm" or "um" in its "space units")",
                      in_quotes(parts[i])));
    }
  }
  if (found.size() > 1)
    throw InputError(fmt::format("its axes have different units, {}; save it in millimetres", value));
  if (!found.empty()) header.millimetres = *found.begin();
}

// Parses lines such as "Segment0_Name:=liver". Before 3D Slicer 4.11, each segment had its own layer.
std::vector<Segment> read_segments(std::string_view text) {
  std::map<std::string, std::string> fields;
  for (const std::string& line : split(text, '\n')) {
    if (const std::size_t mark = line.find(":="); line.starts_with("Segment") && mark != std::string::npos)
      fields[line.substr(0, mark)] = trim(std::string_view(line).substr(mark + 2));
  }
  std::vector<Segment> segments;
  const auto field = [&](const char* name) {
    return fields[fmt::format("Segment{}_{}", segments.size(), name)];
  };
  const auto number = [&](const char* name, std::size_t otherwise) {
    const double value = read_number(field(name)).with_point.value_or(otherwise);
    if (!(value >= 0 && value <= 1e6))
      throw InputError(fmt::format("damaged NRRD file: a segment's {}", name));
    return static_cast<std::size_t>(value);
  };
  while (!field("Name").empty() || !field("ID").empty()) {
    segments.push_back({field("Name").empty() ? field("ID") : field("Name"),
                        static_cast<int>(number("LabelValue", 1)),
                        number("Layer", field("LabelValue").empty() ? segments.size() : 0)});
  }
  // A segmentation without segments must still be recognised as a segmentation.
  if (segments.empty() && fields.contains("Segmentation_ContainedRepresentationNames"))
    return {{"background"}};
  return segments;
}

// Returns whether the header ends with this line.
bool read_metaimage_line(TextHeader& header, const std::string& key, std::string_view value) {
  const bool yes = value.starts_with('T') || value.starts_with('t') || value.starts_with('1');
  if (key == "compresseddata") header.compressed = yes;
  if (key == "binarydata") header.ascii = !yes;
  if (key.ends_with("byteordermsb")) header.big_endian = yes;
  if (key == "ndims") {
    const double axes = read_number(value).with_point.value_or(0);
    if (!(axes >= 2 && axes <= 7)) throw InputError("expected NDims from 2 to 7, found " + in_quotes(value));
  }
  if (key != "elementdatafile") return false;
  if (value.size() > max_metaimage_line)
    throw InputError("damaged MetaImage header: ElementDataFile is too long");
  if (lower(value) != "local") set_data_file(header, value);
  return true;
}

}  // namespace

bool has_text_header(std::string_view bytes) {
  constexpr std::array<std::string_view, 4> starts{"NRRD000", "ObjectType", "NDims", "Comment ="};
  return std::ranges::any_of(starts, [&](auto start) { return bytes.starts_with(start); });
}

TextHeader read_text_header(const fs::path& path) {
  const MappedFile file(path);
  const std::string_view text = file.bytes().substr(0, max_text_header_bytes);
  TextHeader header{.path = path, .nrrd = text.starts_with("NRRD"), .data_file = path};
  std::string_view detached;
  bool ended = false;
  while (!ended && header.offset < text.size()) {
    const std::string_view line = text.substr(header.offset, text.find('\n', header.offset) - header.offset);
    header.offset = std::min(header.offset + line.size() + 1, text.size());
    const std::size_t mark = line.find(header.nrrd ? ": " : "=");
    const std::string key = lower(trim(line.substr(0, mark)));
    const std::string_view value = mark == std::string_view::npos ? "" : trim(line.substr(mark + 1));
    ended = header.nrrd ? trim(line).empty() : read_metaimage_line(header, key, value);
    if (!header.nrrd) continue;
    if (key == "data file" || key == "datafile") detached = value;
    if (key == "space units" || key == "spaceunits" || key == "units")
      read_nrrd_units(header, value, key != "units");
    if (key == "encoding") {
      if (lower(value).starts_with("bz"))
        throw InputError("NRRD in bzip2 is not read; save it raw or with gzip");
      header.compressed = lower(value).starts_with("gz");
      header.ascii = !header.compressed && lower(value) != "raw";
    }
  }
  if (header.nrrd) header.segments = read_segments(text.substr(0, header.offset));
  if (!detached.empty()) {
    set_data_file(header, detached);
  } else if (!ended) {
    throw InputError(fmt::format("damaged {} header: it has no end", header.format()));
  }
  return header;
}

}  // namespace cleanfold::datasets
