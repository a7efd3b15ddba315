#include "datasets/groups/words.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold::datasets {

bool is_one_of(std::string_view words, std::string_view word) {
  return words.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool lower_follows = i + 1 < name.size() && is_lower(name[i + 1]);
    if (i > 0 && is_upper(name[i]) && (is_lower(name[i - 1]) || lower_follows)) spaced += ' ';
    spaced += is_letter(name[i]) ? name[i] : ' ';
  }
  std::vector<std::string> words = split(lower(spaced), ' ');
  std::erase(words, "");
  return words;
}

bool mentions(std::string_view name, std::string_view words) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) { return is_one_of(words, word); });
}

}  // namespace cleanfold::datasets
