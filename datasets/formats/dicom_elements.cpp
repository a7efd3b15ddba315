#include "datasets/formats/dicom_elements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/npy.hpp"
#include "datasets/formats/number.hpp"
#include "datasets/spelling.hpp"

namespace cleanfold {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t preamble_bytes = 128;
constexpr std::uint32_t undefined_length = 0xffffffff;
constexpr int max_nesting = 32;
constexpr std::size_t max_frames = 100'000;

constexpr std::uint32_t transfer_syntax = 0x00020010;
constexpr std::uint32_t shared_groups = 0x52009229;
constexpr std::uint32_t frame_groups = 0x52009230;
constexpr std::uint32_t pixel_data = 0x7fe00010;
constexpr std::uint32_t item = 0xfffee000;
constexpr std::uint32_t item_end = 0xfffee00d;
constexpr std::uint32_t sequence_end = 0xfffee0dd;
// The sequences that hold a frame's position, orientation, spacing and rescale.
constexpr std::array<std::uint32_t, 4> frame_macros{0x00209113, 0x00209116, 0x00289110, 0x00289145};

bool has_signature(std::string_view bytes) {
  return bytes.size() > preamble_bytes && bytes.substr(preamble_bytes).starts_with("DICM");
}

std::string tag_name(std::uint32_t tag) {
  return fmt::format("({:04X},{:04X})", tag >> 16, tag & 0xffff);
}

[[noreturn]] void damaged(std::string_view what) {
  throw InputError(fmt::format("damaged DICOM file: {}", what));
}

struct Element {
  std::uint32_t tag = 0;
  std::string_view representation;
  std::uint32_t length = 0;
};

struct Cursor {
  std::string_view rest;
  bool implicit = false;
  bool big_endian = false;

  std::string_view take(std::size_t count) {
    if (count > rest.size()) damaged("it is truncated, or an element claims more bytes than follow");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  std::uint32_t number(std::size_t bytes) {
    return static_cast<std::uint32_t>(NpyType{'u', bytes, big_endian}.number(&take(bytes).front()));
  }

  Element next() {
    const std::uint32_t group = number(2);
    const std::uint32_t tag = group << 16 | number(2);
    if (implicit || group == item >> 16) return {tag, "", number(4)};
    const std::string_view representation = take(2);
    if ("OB OD OF OL OV OW SQ SV UC UN UR UT UV"sv.find(representation) == std::string_view::npos)
      return {tag, representation, number(2)};
    take(2);
    return {tag, representation, number(4)};
  }
};

class Parser {
 public:
  DicomElements parse(std::string_view bytes) {
    Cursor cursor{has_signature(bytes) ? bytes.substr(preamble_bytes + 4) : bytes};
    while (cursor.rest.starts_with("\2\0"sv)) {
      const Element element = cursor.next();
      found_.common[element.tag] = cursor.take(element.length);
    }
    const std::string_view syntax = found_.syntax = found_.text(transfer_syntax);
    if (syntax == "1.2.840.10008.1.2.1.99") {
      throw InputError(
          "DICOM files that are deflated as a whole are not read; unpack it with gdcmconv --raw");
    }
    found_.big_endian = cursor.big_endian = syntax == "1.2.840.10008.1.2.2";
    // The first element tells more reliably than the transfer syntax, which may be absent or wrong.
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    cursor.implicit = cursor.rest.size() < 6 || !std::ranges::all_of(cursor.rest.substr(4, 2), is_capital);
    read_set(cursor, &found_.common, 0);
    return std::move(found_);
  }

 private:
  // With no `kept`, it only finds the end.
  void read_set(Cursor& cursor, DicomAttributes* kept, int depth) {
    if (depth > max_nesting) damaged(fmt::format("sequences nest more than {} deep", max_nesting));
    while (!cursor.rest.empty()) {
      const Element element = cursor.next();
      if (element.tag == item_end && depth > 0) return;
      if (element.tag == pixel_data && depth == 0) {
        found_.compressed = element.length == undefined_length;
        found_.pixels = found_.compressed ? cursor.rest : cursor.take(element.length);
        if (found_.compressed) read_fragments(cursor);
        return;
      }
      const bool wanted = depth == 0 ? element.tag == shared_groups || element.tag == frame_groups
                                     : depth == 1 && std::ranges::count(frame_macros, element.tag) > 0;
      if (wanted || element.length == undefined_length) {
        read_sequence(cursor, element, wanted ? kept : nullptr, depth);
      } else if (const std::string_view value = cursor.take(element.length); kept != nullptr) {
        (*kept)[element.tag] = value;
      }
    }
  }

  void read_sequence(Cursor& outer, const Element& sequence, DicomAttributes* kept, int depth) {
    const bool delimited = sequence.length == undefined_length;
    Cursor cursor = outer;
    if (!delimited) cursor.rest = outer.take(sequence.length);
    if (sequence.representation == "UN") cursor = {cursor.rest, true, false};
    while (delimited || !cursor.rest.empty()) {
      const Element element = cursor.next();
      if (element.tag == sequence_end) break;
      if (element.tag != item) damaged(fmt::format("expected an item in {}", tag_name(sequence.tag)));
      if (sequence.tag == frame_groups && depth == 0) {
        if (found_.frames.size() == max_frames) damaged(fmt::format("more than {} frames", max_frames));
        kept = &found_.frames.emplace_back();
      }
      if (element.length == undefined_length) {
        read_set(cursor, kept, depth + 1);
      } else if (Cursor inner{cursor.take(element.length), cursor.implicit, cursor.big_endian};
                 kept != nullptr) {
        read_set(inner, kept, depth + 1);
      }
    }
    if (delimited) outer.rest = cursor.rest;
  }

  // The first item is a table of offsets.
  void read_fragments(Cursor& cursor) {
    cursor.take(cursor.next().length);
    for (Element element = cursor.next(); element.tag != sequence_end; element = cursor.next()) {
      if (element.tag != item) damaged("expected a fragment of compressed pixels");
      found_.fragments.push_back(cursor.take(element.length));
    }
  }

  DicomElements found_;
};

}  // namespace

std::string_view DicomElements::text(std::uint32_t tag, std::size_t frame) const {
  const DicomAttributes& source =
      frame < frames.size() && frames[frame].contains(tag) ? frames[frame] : common;
  const auto found = source.find(tag);
  return found == source.end() ? "" : trim(found->second.substr(0, found->second.find('\0')));
}

std::vector<double> DicomElements::numbers(std::uint32_t tag, std::size_t count, std::size_t frame) const {
  const std::string_view all = text(tag, frame);
  if (all.empty()) return {};
  std::vector<double> values;
  for (const std::string& part : split(all.substr(0, 1024), '\\')) {
    values.push_back(read_number(trim(part)).with_point.value_or(NAN));
  }
  if (values.size() != count || !std::ranges::all_of(values, fits_float32)) {
    damaged(
        fmt::format("expected {} in {}, found {}", count_of(count, "number"), tag_name(tag), in_quotes(all)));
  }
  return values;
}

std::size_t DicomElements::unsigned_short(std::uint32_t tag, std::size_t otherwise) const {
  const auto found = common.find(tag);
  if (found == common.end() || found->second.size() < 2) return otherwise;
  return Cursor{found->second, false, big_endian}.number(2);
}

bool is_dicom(std::string_view bytes) {
  if (has_signature(bytes)) return true;
  // Without a preamble, an element of group 2 or 8 comes first, and a UID follows soon.
  return (bytes.starts_with("\2\0"sv) || bytes.starts_with("\x08\0"sv)) &&
         bytes.substr(0, 512).find("1.2.840.10008.") != std::string_view::npos;
}

DicomElements read_dicom_elements(std::string_view bytes) {
  if (!is_dicom(bytes)) damaged("it has no signature");
  return Parser().parse(bytes);
}

}  // namespace cleanfold
