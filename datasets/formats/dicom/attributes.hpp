#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cleanfold {

/// The attributes of a DICOM file, of an item of a sequence or of a frame, by the standard's keywords. What
/// is absent or empty gives nothing. A malformed value is an InputError with the reason alone.
class DicomAttributes {
 public:
  explicit DicomAttributes(nlohmann::json attributes);

  bool has(const char* keyword) const { return find(keyword) != nullptr; }
  std::string text(const char* keyword) const;
  /// All are finite.
  std::vector<double> numbers(const char* keyword) const;
  /// Exactly `count` of them, or none.
  std::vector<double> numbers(const char* keyword, std::size_t count) const;
  /// The first.
  std::optional<double> number(const char* keyword) const;

  std::size_t count_items(const char* sequence) const;
  /// It has no attributes if there is no such item.
  DicomAttributes item(const char* sequence, std::size_t index = 0) const;
  /// The frame's own functional groups, then the shared ones, then the file's attributes.
  DicomAttributes of_frame(std::size_t index) const;

 private:
  const nlohmann::json* find(const char* keyword) const;

  std::shared_ptr<const nlohmann::json> file_;
  std::vector<const nlohmann::json*> scopes_;
};

}  // namespace cleanfold
