#include "datasets/formats/tiff_axes.hpp"

#include <boost/property_tree/xml_parser.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/units.hpp"
#include "datasets/formats/volume.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Tree = boost::property_tree::ptree;

// The key=value lines of an ImageJ description, or the attributes of an XML element.
struct Fields {
  std::map<std::string, std::string> values;

  std::string text(const std::string& key, const char* otherwise = "") const {
    return values.contains(key) ? values.at(key) : otherwise;
  }

  std::size_t count(const std::string& key, const char* otherwise = "1") const {
    const double number = read_number(text(key, otherwise)).with_point.value_or(-1);
    if (number >= 0 && number <= max_voxels) return static_cast<std::size_t>(number);
    throw InputError(fmt::format("damaged TIFF: its description gives {} as {}", key, in_quotes(text(key))));
  }

  double length(const std::string& key) const {
    return std::abs(read_number(text(key)).with_point.value_or(0));
  }
};

double in_millimetres(double length, const std::string& unit) {
  const double millimetres = length * millimetres_in(unit).value_or(0);
  return std::isnormal(millimetres) ? millimetres : 0;
}

TiffAxes axes_of(std::size_t channels, std::size_t slices, std::size_t frames) {
  if (slices > 1 && frames > 1) {
    throw InputError(
        fmt::format("expected one image or volume, found {} points in time of {} slices each; save each "
                    "point in time as a "
                    "file of its own",
                    frames, slices));
  }
  return {.channels = channels, .slices = slices * frames};
}

TiffAxes read_imagej(const std::string& description, std::array<double, 2> pixel_size) {
  Fields fields;
  for (const std::string& line : split(description, '\n')) {
    if (const std::size_t mark = line.find('='); mark != std::string::npos)
      fields.values[line.substr(0, mark)] = line.substr(mark + 1);
  }
  TiffAxes axes = axes_of(fields.count("channels"), fields.count("slices"), fields.count("frames"));
  if (axes.pages() == 1) axes.slices = fields.count("images");
  const std::string unit = fields.text("unit");
  // ImageJ omits a spacing of 1. A time axis has no spacing.
  const double step = fields.count("frames") > 1          ? 0
                      : fields.values.contains("spacing") ? fields.length("spacing")
                                                          : 1;
  axes.spacing = {in_millimetres(step, fields.text("zunit", unit.c_str())),
                  in_millimetres(pixel_size[0], fields.text("yunit", unit.c_str())),
                  in_millimetres(pixel_size[1], unit)};
  return axes;
}

// The child elements called `name`, ignoring any namespace prefix.
std::vector<const Tree*> children(const Tree& parent, std::string_view name) {
  std::vector<const Tree*> found;
  for (const auto& [key, child] : parent) {
    if (std::string_view(key).substr(key.find(':') + 1) == name) found.push_back(&child);
  }
  return found;
}

Fields attributes(const Tree& element) {
  Fields fields;
  for (const Tree* list : children(element, "<xmlattr>")) {
    for (const auto& [key, value] : *list) fields.values[key] = value.data();
  }
  return fields;
}

Tree parse_xml(const std::string& text) {
  // Limit the depth, since the parser is recursive. Real OME XML is only a few levels deep.
  constexpr int most_levels = 200;
  int level = 0;
  for (std::size_t at = 0; at + 1 < text.size() && level <= most_levels; ++at) {
    if (text[at] == '<') level += text[at + 1] == '/' ? -1 : is_letter(text[at + 1]) ? 1 : 0;
    if (text[at] == '/' && text[at + 1] == '>') --level;
  }
  if (level > most_levels) throw InputError("damaged TIFF: its OME description is nested too deeply");
  Tree tree;
  try {
    std::istringstream stream(text);
    boost::property_tree::read_xml(stream, tree);
  } catch (const boost::property_tree::xml_parser_error& error) {
    throw InputError(fmt::format("damaged TIFF: its OME description is no XML ({})", error.message()));
  }
  return tree;
}

// TiffData elements may put each plane on any page of any file. Only one file in the default order is read.
void check_planes(const Tree& pixels, const TiffAxes& axes) {
  std::set<std::string> files;
  for (const Tree* element : children(pixels, "TiffData")) {
    for (const Tree* file : children(*element, "UUID")) files.insert(file->data());
    const Fields plane = attributes(*element);
    const std::size_t channel = plane.count("FirstC", "0");
    const std::size_t slice = plane.count("FirstZ", "0") + plane.count("FirstT", "0");
    const std::size_t page =
        axes.channels_first ? slice * axes.channels + channel : channel * axes.slices + slice;
    if (files.size() <= 1 && plane.count("IFD", "0") == page) continue;
    throw InputError(
        "its OME description spreads the planes over several files or out of order; join them in one file, "
        "as "
        "with bfconvert");
  }
}

TiffAxes read_ome(const std::string& description, std::size_t samples) {
  const Tree tree = parse_xml(description);
  std::vector<const Tree*> images;
  for (const Tree* root : children(tree, "OME")) {
    for (const Tree* image : children(*root, "Image"))
      std::ranges::copy(children(*image, "Pixels"), std::back_inserter(images));
  }
  if (images.size() != 1) {
    throw InputError(
        fmt::format("expected one image in its OME description, found {}; save each as a file of its own, as "
                    "with bfconvert",
                    images.size()));
  }
  const Fields pixels = attributes(*images.front());
  // SizeC also counts the samples within a page.
  TiffAxes axes = axes_of(pixels.count("SizeC") / samples, pixels.count("SizeZ"), pixels.count("SizeT"));
  const std::string order = pixels.text("DimensionOrder");
  const bool in_time = pixels.count("SizeT") > 1;
  axes.channels_first = order.find('C') < order.find(in_time ? 'T' : 'Z');
  for (std::size_t axis = in_time ? 1 : 0; axis < 3; ++axis) {
    const std::string key = fmt::format("PhysicalSize{}", "ZYX"[axis]);
    axes.spacing[axis] = in_millimetres(pixels.length(key), pixels.text(key + "Unit", "um"));
  }
  check_planes(*images.front(), axes);
  return axes;
}

}  // namespace

std::optional<TiffAxes> read_tiff_axes(const std::string& description, std::array<double, 2> pixel_size,
                                       std::size_t samples) {
  if (description.starts_with("ImageJ=")) return read_imagej(description, pixel_size);
  if (trim(description).ends_with("OME>")) return read_ome(description, samples);
  return std::nullopt;
}

}  // namespace cleanfold::datasets
