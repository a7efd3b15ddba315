#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/groups/path_clues.hpp"
#include "datasets/groups/words.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

// In "a/patient_07b": the word begins at 2, and its number spans 10 to 12.
struct Mention {
  std::size_t word, number, end;
};

// A digit that starts a hexadecimal hash, as in "3f2a9c", is not a subject's number.
bool continues_as_a_hash(std::string_view rest) {
  const std::string_view token = rest.substr(0, rest.find_first_of(path_separators));
  return token.size() >= 4 && token.find_first_not_of("0123456789abcdef") == token.npos;
}

std::optional<Mention> find_mention(std::string_view path, std::string_view small, std::string_view word) {
  for (std::size_t at = small.find(word); at != small.npos; at = small.find(word, at + 1)) {
    if (at > 0 && is_letter(path[at - 1]) && !(is_lower(path[at - 1]) && is_upper(path[at]))) continue;
    std::size_t number = at + word.size();
    for (const std::string_view filler : {"_", "-", " ", "id", "no", "nr", "_", "-", " "}) {
      if (small.substr(number).starts_with(filler)) number += filler.size();
    }
    const std::size_t end = std::min(small.find_first_not_of("0123456789", number), small.size());
    if (end > number && !continues_as_a_hash(small.substr(end))) return Mention{at, number, end};
  }
  return std::nullopt;
}

// The classes, sites and the like that a path names before its subject. Numbering may restart in each scope.
std::string scope_of(std::string_view before, const std::set<std::string>& class_tokens) {
  std::string scope;
  bool after_a_category = false;
  for (const std::string_view token : tokens_of(before)) {
    const bool category = mentions(token, category_words);
    if (category || (after_a_category && is_digit(token[0])) || class_tokens.contains(std::string(token)))
      scope.append(token).push_back('/');
    after_a_category = category;
  }
  return scope;
}

// For each subject, its count of samples in each scope.
using Counts = std::map<std::string, std::map<std::string, std::size_t>>;

bool repeats(const Counts::value_type& subject) {
  return subject.second.size() > 1 || subject.second.begin()->second > 1;
}

// Whether repeated numbers come only from numbering that restarts in each scope. That needs both:
// - no subject repeats within a scope;
// - the subjects in several scopes outnumber half of the smallest scope.
bool only_numbering_restarts(const Counts& counts) {
  std::map<std::string_view, std::size_t> scope_sizes;
  for (const auto& [subject, scopes] : counts) {
    for (const auto& [scope, count] : scopes) {
      if (count > 1) return false;
      ++scope_sizes[scope];
    }
  }
  const std::size_t repeated = std::ranges::count_if(counts, repeats);
  return std::ranges::any_of(scope_sizes, [&](const auto& scope) { return 2 * repeated > scope.second; });
}

std::optional<PathClue> subjects_after(std::string_view word, const Names& paths, const Names& small,
                                       const tasks::Samples& samples) {
  std::vector<std::optional<Mention>> found;
  std::set<std::string> spellings;
  std::size_t named = 0;
  for (std::size_t row = 0; row < paths.size(); ++row) {
    const auto& mention = found.emplace_back(find_mention(paths[row], small[row], word));
    if (!mention) continue;
    ++named;
    spellings.insert(paths[row].substr(mention->word, mention->number - mention->word));
  }
  // A short word must be in at least 20% of the paths, since a few random names contain it by chance.
  if (named == 0 || (word.size() <= 3 && 5 * named < paths.size())) return std::nullopt;

  std::set<std::string> class_tokens;
  for (const std::string& name : samples.labels.empty() ? Names() : samples.classes) {
    const std::string small_name = lower(name);
    for (const std::string_view token : tokens_of(small_name)) class_tokens.emplace(token);
  }
  const bool one_spelling = spellings.size() == 1;
  PathClue clue{is_one_of(person_words, word) ? Certainty::person : Certainty::clear, Names(paths.size()),
                one_spelling ? fmt::format(R"(({}\d+))", *spellings.begin())
                             : fmt::format(R"((?i){}[_ -]*(?:id|no|nr)?[_ -]*(\d+))", word)};
  Counts counts;
  for (std::size_t row = 0; row < paths.size(); ++row) {
    if (!found[row]) continue;
    const std::size_t begin = one_spelling ? found[row]->word : found[row]->number;
    clue.subjects[row] = paths[row].substr(begin, found[row]->end - begin);
    ++counts[clue.subjects[row]][scope_of(small[row].substr(0, found[row]->word), class_tokens)];
  }
  if (counts.size() <= 2 || std::ranges::none_of(counts, repeats) ||
      subjects_are_labels(clue.subjects, samples))
    return std::nullopt;
  if (!only_numbering_restarts(counts)) return clue;
  if (clue.certainty != Certainty::person) return std::nullopt;
  clue.certainty = Certainty::possible;
  return clue;
}

}  // namespace

std::optional<PathClue> named_subjects(const Names& paths, const tasks::Samples& samples,
                                       std::string_view words) {
  Names small;
  for (const std::string& path : paths) small.push_back(lower(path));
  for (const std::string_view word : tokens_of(words)) {
    if (auto clue = subjects_after(word, paths, small, samples)) return clue;
  }
  return std::nullopt;
}

std::vector<std::string_view> tokens_of(std::string_view path) {
  std::vector<std::string_view> tokens;
  for (std::size_t begin = path.find_first_not_of(path_separators); begin != path.npos;) {
    const std::size_t end = path.find_first_of(path_separators, begin);
    tokens.push_back(path.substr(begin, end - begin));
    begin = path.find_first_not_of(path_separators, end);
  }
  return tokens;
}

}  // namespace cleanfold::datasets
