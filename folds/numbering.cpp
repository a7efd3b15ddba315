#include "folds/numbering.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "base/text.hpp"

namespace cleanfold::folds {

Numbering number_texts(const std::vector<std::string>& cells) {
  std::unordered_map<std::string_view, int> number_of;
  std::vector<std::string_view> names;
  for (const auto& cell : cells) {
    if (number_of.try_emplace(cell).second) names.emplace_back(cell);
  }
  std::ranges::stable_sort(names, natural_less);

  Numbering numbering;
  for (const std::string_view name : names) {
    number_of[name] = static_cast<int>(numbering.names.size());
    numbering.names.emplace_back(name);
  }
  for (const auto& cell : cells) numbering.numbers.push_back(number_of[cell]);
  return numbering;
}

}  // namespace cleanfold::folds
