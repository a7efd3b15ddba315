#include "datasets/formats/dicom/attributes.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using nlohmann::json;

bool is_sequence(const json& value) {
  return value.is_array() && value.front().is_object();
}

[[noreturn]] void malformed(const char* keyword, std::string_view expected, std::string_view found) {
  throw InputError(fmt::format("damaged DICOM file: expected {} in {}, found {}", expected, keyword, found));
}

}  // namespace

DicomAttributes::DicomAttributes(json attributes)
    : file_(std::make_shared<const json>(std::move(attributes))), scopes_{file_.get()} {}

const json* DicomAttributes::find(const char* keyword) const {
  for (const json* scope : scopes_) {
    if (const auto found = scope->find(keyword); found != scope->end()) return &*found;
  }
  return nullptr;
}

std::string DicomAttributes::text(const char* keyword) const {
  const json* value = find(keyword);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

std::vector<double> DicomAttributes::numbers(const char* keyword) const {
  const json* value = find(keyword);
  if (value == nullptr) return {};
  if (is_sequence(*value)) malformed(keyword, "numbers", "a sequence");
  std::vector<double> found;
  if (value->is_array()) {
    value->get_to(found);
  } else {
    // Some writers use their locale's decimal comma. That is unambiguous: DICOM has no thousands separator.
    std::string written = text(keyword);
    std::ranges::replace(written, ',', '.');
    for (const std::string& part : split(written, '\\'))
      found.push_back(read_number(trim(part)).with_point.value_or(NAN));
  }
  if (!std::ranges::all_of(found, [](double number) { return std::isfinite(number); }))
    malformed(keyword, "numbers", in_quotes(text(keyword)));
  return found;
}

std::vector<double> DicomAttributes::numbers(const char* keyword, std::size_t count) const {
  std::vector<double> found = numbers(keyword);
  if (!found.empty() && found.size() != count)
    malformed(keyword, count_of(count, "number"), std::to_string(found.size()));
  return found;
}

std::optional<double> DicomAttributes::number(const char* keyword) const {
  const std::vector<double> found = numbers(keyword);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::size_t DicomAttributes::count_items(const char* sequence) const {
  const json* value = find(sequence);
  return value != nullptr && is_sequence(*value) ? value->size() : 0;
}

DicomAttributes DicomAttributes::item(const char* sequence, std::size_t index) const {
  DicomAttributes found = *this;
  found.scopes_.clear();
  if (index < count_items(sequence)) found.scopes_.push_back(&(*find(sequence))[index]);
  return found;
}

DicomAttributes DicomAttributes::of_frame(std::size_t index) const {
  DicomAttributes frame = *this;
  frame.scopes_.clear();
  for (const DicomAttributes& groups :
       {item("PerFrameFunctionalGroupsSequence", index), item("SharedFunctionalGroupsSequence")}) {
    if (groups.scopes_.empty()) continue;
    frame.scopes_.push_back(groups.scopes_.front());
    for (const json& group : *groups.scopes_.front()) {
      if (is_sequence(group)) frame.scopes_.push_back(&group.front());
    }
  }
  frame.scopes_.insert(frame.scopes_.end(), scopes_.begin(), scopes_.end());
  return frame;
}

}  // namespace cleanfold::datasets
