#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "datasets/groups/path_clues.hpp"
#include "datasets/groups/words.hpp"
#include "datasets/layouts/folder.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;
using Views = std::vector<std::string_view>;

constexpr std::size_t most_levels = 8;  // of folders, and of parts in a file's name

// One part of the paths that may name the subjects, such as a folder level or a prefix of the file name.
struct Candidate {
  Views subjects;  // for each path, a view into it, or empty
  std::string pattern;
  bool is_folder = false;
};

bool is_number(std::string_view token) {
  return !token.empty() && std::ranges::all_of(token, is_digit);
}

bool is_year(std::string_view token) {
  return token.size() == 4 && is_number(token) && token >= "1980" && token < "2040";
}

// "20200103", "2020-01-03" or "03.01.2020".
bool starts_a_date(std::span<const std::string_view> tokens) {
  const std::string_view first = tokens[0];
  if (first.size() == 8 && is_number(first) && is_year(first.substr(0, 4)) && first.substr(4, 2) <= "12")
    return true;
  const auto is_short = [](std::string_view token) { return token.size() <= 2 && is_number(token); };
  return tokens.size() >= 3 && is_short(tokens[1]) &&
         ((is_year(first) && is_short(tokens[2])) || (is_short(first) && is_year(tokens[2])));
}

// Whether a date begins in the first `length` characters.
bool has_date(std::string_view path, std::size_t length) {
  const Views tokens = tokens_of(path);
  for (std::size_t i = 0; i < tokens.size() && tokens[i].data() < path.data() + length; ++i) {
    if (starts_a_date(std::span(tokens).subspan(i))) return true;
  }
  return false;
}

// "site" for "a_site_03", and nothing for "site3_07".
std::string word_before_number(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  name = name.substr(0, name.find_last_not_of(path_separators) + 1);
  const std::vector<std::string> words = words_of(name);
  return words.empty() || !is_letter(name.back()) ? "" : words.back();
}

// Statistics on a candidate's subjects. Only subjects with at least two samples are counted.
class SubjectStats {
 public:
  SubjectStats(const Views& paths, const Candidate& candidate)
      : is_folder_(candidate.is_folder), all_(paths.size()) {
    // The key includes the path before the subject, since "a/1" and "b/1" may be different subjects.
    std::unordered_map<std::string_view, std::vector<std::size_t>> rows_of;
    for (std::size_t row = 0; row < paths.size(); ++row) {
      const std::string_view subject = candidate.subjects[row];
      if (!subject.empty()) rows_of[{paths[row].begin(), subject.end()}].push_back(row);
    }
    for (const auto& [start, rows] : rows_of) {
      if (rows.size() < 2) continue;
      add_name(paths[rows[0]], start.size(), candidate.subjects[rows[0]]);
      Views tails;
      for (const std::size_t row : rows) tails.push_back(paths[row].substr(start.size()));
      add_tails(tails);
    }
  }

  // `spread` is label_spread().
  std::optional<Certainty> certainty(std::optional<double> spread) const {
    const auto most = [&](std::size_t count) { return 2 * count > subjects_; };
    if (names_.size() < 3 || 2 * largest_ > all_ || most(categories_)) return std::nullopt;
    // One very large subject suggests two naming schemes instead, such as "IM-0115" and "NORMAL2-IM-0327".
    if (!is_folder_ && 10 * largest_ > all_ && largest_ * subjects_ > 5 * rows_) return std::nullopt;
    if (most(persons_)) return Certainty::clear;
    if (names_.size() < 5) return std::nullopt;
    if (most(with_parts_)) return Certainty::clear;
    if (most(dated_) || most(shards_)) return std::nullopt;
    const bool recur = marks_ >= 2 * distinct_marks_.size();
    if (!is_folder_) {
      // A prefix is a likely subject if it is numbered and its marks recur. With only one of these signs it
      // may be a site or a category, so it also needs many subjects and labels that agree within them.
      const bool many = names_.size() >= 10 || (most(numbered_) && rows_ <= 4 * subjects_);
      const bool likely =
          (most(numbered_) && recur) || ((most(numbered_) || recur) && many && spread.value_or(0) < 0.8);
      return likely ? std::optional(Certainty::unless_copies) : std::nullopt;
    }
    const bool likely = most(numbered_) ? recur || rows_ <= 250 * subjects_ : recur && names_.size() >= 10;
    return likely ? std::optional(Certainty::clear) : std::nullopt;
  }

 private:
  void add_name(std::string_view path, std::size_t end, std::string_view subject) {
    const Views tokens = tokens_of(subject);
    const std::string_view name = is_folder_ || tokens.empty() ? subject : tokens.back();
    const std::string word = word_before_number(subject);
    names_.insert(name);
    ++subjects_;
    numbered_ += std::ranges::any_of(name, is_digit) ? 1 : 0;
    // The cases of a challenge are numbered like "BraTS20_Training_001".
    const bool is_case =
        name.size() >= 3 && is_one_of(" test testing train training val valid validation ", word);
    const bool is_category = !is_case && (is_one_of(category_words, word) || is_one_of(part_words, word) ||
                                          is_one_of(" col row x y z ", word));
    categories_ += is_category ? 1 : 0;
    const std::string_view with_word =
        tokens.size() < 2 ? subject : std::string_view(tokens.end()[-2].begin(), subject.end());
    persons_ += mentions(with_word, person_words) ? 1 : 0;
    dated_ += is_year(name) || has_date(path, end) ? 1 : 0;
    // A shard folder, as in "3f/3f2a9c.png", is no subject: it only keeps the folders small.
    const Views next = tokens_of(path.substr(end));
    const bool is_shard = is_folder_ && !next.empty() && next[0].size() >= name.size() + 3 &&
                          name.size() <= 3 && next[0].starts_with(name);
    shards_ += is_shard ? 1 : 0;
  }

  // A tail is the path after the subject. A sample's mark is the first token in which the tails differ.
  void add_tails(const Views& tails) {
    rows_ += tails.size();
    largest_ = std::max(largest_, tails.size());
    std::string_view common = tails[0];
    for (const std::string_view tail : tails)
      common = {common.begin(), std::ranges::mismatch(common, tail).in1};
    const std::size_t begin = common.find_last_of(path_separators) + 1;
    std::unordered_set<std::string_view> marks;
    for (const std::string_view tail : tails) {
      const std::size_t first = std::min(tail.find_first_not_of(path_separators, begin), tail.size());
      marks.insert(tail.substr(first, tail.find_first_of(path_separators, first) - first));
    }
    marks_ += marks.size();
    distinct_marks_.insert(marks.begin(), marks.end());
    // Look for part words only up to the mark: in "a_0007_slice3", the slices belong to 0007 and not to "a".
    const std::size_t end = std::min(tails[0].find_first_of(path_separators, begin), tails[0].size());
    const std::string_view mark = tails[0].substr(begin, end - begin);
    const bool visits = !is_folder_ && mark.size() == 8 && starts_a_date({&mark, 1});
    with_parts_ += visits || mentions(tails[0].substr(0, end), part_words) ? 1 : 0;
  }

  bool is_folder_;
  std::size_t all_;
  std::size_t subjects_ = 0, rows_ = 0, largest_ = 0, marks_ = 0;
  std::size_t numbered_ = 0, categories_ = 0, persons_ = 0, dated_ = 0, shards_ = 0, with_parts_ = 0;
  std::unordered_set<std::string_view> names_, distinct_marks_;
};

std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string times(std::string_view pattern, std::size_t count) {
  if (count > 2) return fmt::format("(?:{}){{{}}}", pattern, count);
  return fmt::format("{}{}", count > 0 ? pattern : "", count > 1 ? pattern : "");
}

// The paths without their extensions and without the leading folders that all share.
struct Paths {
  Views own;
  std::size_t shared_folders = 0;
  std::set<std::size_t> depths;
};

Paths shorten(const Names& full) {
  std::string_view common = full[0];
  for (const std::string& path : full) common = {common.begin(), std::ranges::mismatch(common, path).in1};
  common = common.substr(0, common.rfind('/') + 1);
  Paths paths{.shared_folders = static_cast<std::size_t>(std::ranges::count(common, '/'))};
  for (std::string_view path : full) {
    path.remove_prefix(common.size());
    path.remove_suffix(path.ends_with('/') ? 1 : sample_ending(path));
    paths.own.push_back(path);
    paths.depths.insert(std::ranges::count(path, '/'));
  }
  return paths;
}

// If all paths have one depth, the pattern counts from the end, so it still fits under other parent folders.
Candidate folder_at(const Paths& paths, std::size_t level, bool final_slash) {
  const std::size_t below = *paths.depths.begin() - level;
  Candidate candidate{
      .pattern = paths.depths.size() == 1
                     ? fmt::format("([^/]+){}{}$", times("/[^/]+", below), final_slash ? "/?" : "")
                     : fmt::format("^{}([^/]+)/", times("[^/]*/", paths.shared_folders + level)),
      .is_folder = true};
  for (std::string_view path : paths.own) {
    for (std::size_t i = 0; i < level; ++i) path.remove_prefix(path.find('/') + 1);
    candidate.subjects.push_back(path.substr(0, path.find('/') == path.npos ? 0 : path.find('/')));
  }
  return candidate;
}

Candidate first_tokens(const Paths& paths, std::size_t count, bool final_slash) {
  Candidate candidate;
  std::set<char> used;
  for (const std::string_view path : paths.own) {
    const std::string_view name = file_name(path);
    const Views tokens = tokens_of(name);
    std::string_view& subject = candidate.subjects.emplace_back();
    if (tokens.size() < count) continue;
    subject = {tokens[0].begin(), tokens[count - 1].end()};
    used.insert(subject.begin(), subject.end());
    used.insert(subject.end() == name.end() ? '.' : *subject.end());
  }
  std::string separators = "_. -";
  std::erase_if(separators, [&](char c) { return !used.contains(c); });
  const std::string token = fmt::format("[^/{}]+", separators);
  candidate.pattern =
      fmt::format("({}{})[^/]*{}$", token, times(fmt::format("[{}]+{}", separators, token), count - 1),
                  final_slash ? "/?" : "");
  return candidate;
}

// For names without separators, such as "007a" and "007b".
Candidate first_number(const Paths& paths) {
  Candidate candidate{.pattern = R"(([^/\d]*\d+)[^/]*$)"};
  for (const std::string_view path : paths.own) {
    const std::string_view name = file_name(path);
    const std::size_t end = name.find_first_not_of("0123456789", name.find_first_of("0123456789"));
    const bool is_bids = name.starts_with("sub-");  // in BIDS, all of "sub-r001s004" is the subject
    candidate.subjects.push_back(
        name.substr(0, end != name.npos && is_letter(name[end]) && !is_bids ? end : 0));
  }
  return candidate;
}

std::optional<PathClue> try_candidate(const Candidate& candidate, const Paths& paths,
                                      const tasks::Samples& samples) {
  Names subjects(candidate.subjects.begin(), candidate.subjects.end());
  const auto certainty = SubjectStats(paths.own, candidate).certainty(label_spread(subjects, samples));
  if (!certainty || subjects_are_labels(subjects, samples)) return std::nullopt;
  return PathClue{*certainty, std::move(subjects), candidate.pattern};
}

// Subjects in a later token of the file name, as in "20586908_6c613a14_MG". Such a token may also be a slice
// number, so the labels must agree within each subject.
std::optional<PathClue> later_token(const Paths& paths, std::size_t skipped, const tasks::Samples& samples) {
  PathClue clue{
      .certainty = Certainty::unless_copies,
      .pattern = fmt::format("(?:^|/)[_. -]*{}([^/_. -]+)[^/]*/?$", times("[^/_. -]+[_. -]+", skipped))};
  std::unordered_set<std::string_view> distinct, repeated;
  for (const std::string_view path : paths.own) {
    const Views tokens = tokens_of(file_name(path));
    if (tokens.size() <= skipped || std::ranges::count_if(tokens[skipped], is_digit) < 3) return std::nullopt;
    if (is_year(tokens[skipped]) || starts_a_date(std::span(tokens).subspan(skipped))) return std::nullopt;
    if (!distinct.insert(tokens[skipped]).second) repeated.insert(tokens[skipped]);
    clue.subjects.emplace_back(tokens[skipped]);
  }
  const bool likely = repeated.size() >= 10 && 2 * repeated.size() > distinct.size() &&
                      label_spread(clue.subjects, samples).value_or(1) < 0.5;
  return likely && !subjects_are_labels(clue.subjects, samples) ? std::optional(std::move(clue))
                                                                : std::nullopt;
}

}  // namespace

std::optional<PathClue> unnamed_subjects(const Names& paths, const tasks::Samples& samples) {
  const Paths shortened = shorten(paths);
  const bool final_slash = std::ranges::any_of(paths, [](const auto& path) { return path.ends_with('/'); });
  for (std::size_t level = 0; level < std::min(*shortened.depths.rbegin(), most_levels); ++level) {
    if (auto clue = try_candidate(folder_at(shortened, level, final_slash), shortened, samples)) return clue;
  }
  for (std::size_t count = 1; count <= most_levels; ++count) {
    const Candidate candidate = first_tokens(shortened, count, final_slash);
    if (std::ranges::all_of(candidate.subjects, &std::string_view::empty)) break;
    if (auto clue = try_candidate(candidate, shortened, samples)) return clue;
  }
  for (std::size_t skipped = 1; skipped < most_levels; ++skipped) {
    if (auto clue = later_token(shortened, skipped, samples)) return clue;
  }
  return try_candidate(first_number(shortened), shortened, samples);
}

}  // namespace cleanfold::datasets
