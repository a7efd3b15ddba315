#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cleanfold::datasets {

/// The attributes of a DICOM file, of a sequence item or of a frame, by the standard's keywords. An absent or
/// empty attribute gives an empty result. A malformed value throws InputError with the reason alone.
class DicomAttributes {
 public:
  explicit DicomAttributes(nlohmann::json attributes);

  bool has(const char* keyword) const { return find(keyword) != nullptr; }
  std::string text(const char* keyword) const;
  /// Every number is finite.
  std::vector<double> numbers(const char* keyword) const;
  /// Exactly `count` numbers, or none.
  std::vector<double> numbers(const char* keyword, std::size_t count) const;
  /// The attribute's first number.
  std::optional<double> number(const char* keyword) const;

  std::size_t count_items(const char* sequence) const;
  /// The result has no attributes if there is no such item.
  DicomAttributes item(const char* sequence, std::size_t index = 0) const;
  /// A frame's attributes, looked up in its own functional groups, then the shared groups, then the file.
  DicomAttributes of_frame(std::size_t index) const;

 private:
  const nlohmann::json* find(const char* keyword) const;

  std::shared_ptr<const nlohmann::json> file_;
  std::vector<const nlohmann::json*> scopes_;
};

}  // namespace cleanfold::datasets
