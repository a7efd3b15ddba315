#include "datasets/formats/dicom/lookup_table.hpp"

#include <span>

#include "base/problems.hpp"

namespace cleanfold::datasets {
namespace {

using Words = std::vector<std::uint16_t>;

constexpr std::size_t most_entries = 65536;

[[noreturn]] void damaged() {
  throw InputError("damaged DICOM file: a lookup table does not fit its description");
}

// With implicit VR, a 16-bit word may have been read as signed or as unsigned, so only its bits are kept.
Words words_in(const DicomAttributes& attributes, const std::string& keyword) {
  Words words;
  for (const double number : attributes.numbers(keyword.c_str()))
    words.push_back(static_cast<std::uint16_t>(std::lround(number)));
  return words;
}

Words bytes_in(const Words& words) {
  Words bytes;
  for (const std::uint16_t word : words) {
    bytes.push_back(word & 0xff);
    bytes.push_back(word >> 8);
  }
  return bytes;
}

// Each segment is its type and length, and then its entries or the end of a ramp (PS3.3, C.7.9.2).
Words expand_segments(std::span<const std::uint16_t> rest) {
  Words entries;
  while (rest.size() >= 3 && entries.size() < most_entries) {
    const std::size_t length = rest[1];
    if (rest[0] == 0 && 2 + length <= rest.size()) {
      entries.insert(entries.end(), &rest[2], &rest[2] + length);
      rest = rest.subspan(2 + length);
    } else if (rest[0] == 1 && !entries.empty()) {
      const double start = entries.back();
      for (std::size_t i = 1; i <= length; ++i) {
        const double share = static_cast<double>(i) / static_cast<double>(length);
        entries.push_back(static_cast<std::uint16_t>(std::nearbyint(std::lerp(start, rest[2], share))));
      }
      rest = rest.subspan(3);
    } else {
      throw InputError("its palette has an indirect or damaged segment; export it as RGB");
    }
  }
  return entries;
}

LookupTable table_of(const Words& descriptor, Words entries, bool is_signed) {
  if (descriptor.size() != 3 || descriptor[2] < 8 || descriptor[2] > 16) damaged();
  const std::size_t count = descriptor[0] == 0 ? most_entries : descriptor[0];
  if (descriptor[2] == 8 && entries.size() < count) entries = bytes_in(entries);
  if (entries.size() < count) damaged();
  entries.resize(count);
  const int first = is_signed ? static_cast<std::int16_t>(descriptor[1]) : descriptor[1];
  const int bits = std::ranges::max(entries) >> descriptor[2] == 0 ? descriptor[2] : 16;
  return {static_cast<double>(first), bits, std::move(entries)};
}

}  // namespace

std::optional<LookupTable> read_lookup_table(const DicomAttributes& attributes, const char* sequence,
                                             bool is_signed) {
  const DicomAttributes item = attributes.item(sequence);
  if (!item.has("LUTData")) return std::nullopt;
  return table_of(words_in(item, "LUTDescriptor"), words_in(item, "LUTData"), is_signed);
}

LookupTable read_palette_table(const DicomAttributes& attributes, const std::string& colour, bool is_signed) {
  const std::string name = colour + "PaletteColorLookupTable";
  const Words descriptor = words_in(attributes, name + "Descriptor");
  Words entries = words_in(attributes, name + "Data");
  if (entries.empty() && descriptor.size() == 3) {
    const Words segments = words_in(attributes, "Segmented" + name + "Data");
    entries = expand_segments(descriptor[2] == 8 ? bytes_in(segments) : segments);
  }
  LookupTable table = table_of(descriptor, std::move(entries), is_signed);
  if (std::ranges::max(table.entries) <= 255) table.bits = 8;  // even if the descriptor says 16
  return table;
}

}  // namespace cleanfold::datasets
