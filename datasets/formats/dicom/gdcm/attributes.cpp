#include "datasets/formats/dicom/gdcm/attributes.hpp"

#include <gdcmDicts.h>
#include <gdcmGlobal.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>
#include <array>

namespace cleanfold::datasets {
namespace {

using nlohmann::json;

constexpr std::array groups{0x0008, 0x0010, 0x0018, 0x0020, 0x0028, 0x0040,
                            0x0048, 0x0054, 0x0062, 0x3004, 0x5200};
// The deepest attribute needed is a frame's lookup table: frame sequence > functional group > LUT sequence.
constexpr int most_depth = 3;

template <class T>
json numbers_in(std::string_view bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(T));
  return numbers;
}

json value_of(const gdcm::DataElement& element, gdcm::VR::VRType known, int depth) {
  const gdcm::VR::VRType own = element.GetVR();
  const gdcm::VR::VRType type = own == gdcm::VR::INVALID || own == gdcm::VR::UN ? known : own;
  if (type == gdcm::VR::SQ) {
    json items = json::array();
    const auto sequence = depth < most_depth ? element.GetValueAsSQ() : nullptr;
    for (std::size_t i = 1; sequence != nullptr && i <= sequence->GetNumberOfItems(); ++i)
      items.push_back(attributes_of(sequence->GetItem(i).GetNestedDataSet(), depth + 1));
    return items;
  }
  const gdcm::ByteValue* value = element.GetByteValue();
  if (value == nullptr) return {};
  const std::string_view bytes(value->GetPointer(), value->GetLength());
  if (type == gdcm::VR::SS) return numbers_in<std::int16_t>(bytes);
  if (type == gdcm::VR::UL) return numbers_in<std::uint32_t>(bytes);
  if (type == gdcm::VR::FL) return numbers_in<float>(bytes);
  if (type == gdcm::VR::FD) return numbers_in<double>(bytes);
  if ((type & (gdcm::VR::US | gdcm::VR::OW)) != 0) return numbers_in<std::uint16_t>(bytes);
  if ((type & gdcm::VR::VRASCII) == 0) return {};
  const std::string_view padding(" \0", 2);
  const std::size_t first = bytes.find_first_not_of(padding);
  return first == std::string_view::npos
             ? json()
             : json(bytes.substr(first, bytes.find_last_not_of(padding) + 1 - first));
}

}  // namespace

json attributes_of(const gdcm::DataSet& elements, int depth) {
  const gdcm::Dict& dictionary = gdcm::Global::GetInstance().GetDicts().GetPublicDict();
  json found = json::object();
  for (const gdcm::DataElement& element : elements.GetDES()) {
    if (element.IsEmpty() || std::ranges::count(groups, element.GetTag().GetGroup()) == 0) continue;
    const gdcm::DictEntry& entry = dictionary.GetDictEntry(element.GetTag());
    if (json value = value_of(element, entry.GetVR(), depth); !value.empty())
      found[entry.GetKeyword()] = std::move(value);
  }
  return found;
}

}  // namespace cleanfold::datasets
