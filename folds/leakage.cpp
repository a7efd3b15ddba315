#include "folds/leakage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.hpp"

namespace cleanfold {
namespace {

constexpr std::string_view subject_words =
    " accession animal case donor eid individual lesion mouse mrn participant pat patient person pid pt ptid "
    "rid speaker specimen study subj subject usubjid volunteer ";
constexpr std::string_view id_words = " guid id identifier uid uuid ";
constexpr std::string_view numbering_words = " barcode code hash idx index key name no nr num number ref ";
// "is_case" and "age_of_patient" describe a subject without naming one.
constexpr std::string_view describing_words = " age count has is n of per ";

bool is_one_of(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

// "StudyInstanceUID", "MRNCode" and "patient id 2" give their words in lower case, without the digits.
std::vector<std::string> words_of(const std::string& name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(name[i]) && (is_lower(name[i - 1]) || is_lower(name[i + 1]))) spaced += ' ';
    spaced += is_upper(name[i]) || is_lower(name[i]) ? name[i] : ' ';
  }
  std::vector<std::string> words = split(lower(spaced), ' ');
  std::erase(words, "");
  return words;
}

bool marks_an_id(std::string_view word) {
  return is_one_of(id_words, word) || is_one_of(numbering_words, word);
}

// "patient", and "patientid" in one word.
bool names_a_subject(std::string_view word) {
  for (std::size_t cut = 2; cut < word.size(); ++cut) {
    if (is_one_of(subject_words, word.substr(0, cut)) && marks_an_id(word.substr(cut))) return true;
  }
  return is_one_of(subject_words, word);
}

// The last word decides what a column holds: "anon_patient" and "patient_no" are ids, "patient_sex" is not.
bool is_subject_name(const std::vector<std::string>& words) {
  return std::ranges::any_of(words, names_a_subject) && words.front() != "num" &&
         (names_a_subject(words.back()) || marks_an_id(words.back())) &&
         std::ranges::none_of(words, [](const auto& word) { return is_one_of(describing_words, word); });
}

// What the values of one id scheme have in common: "P#" for "P017". Empty for other text and for numbers.
std::string id_pattern(std::string_view value) {
  const auto only = [&](const char* letters) { return value.find_first_not_of(letters) == value.npos; };
  if (value.size() >= 16 && only("0123456789abcdefABCDEF-") && !only("0123456789-")) return "hash";
  if (only("0123456789.") && std::ranges::count(value, '.') >= 4) return "DICOM UID";
  const bool starts_with_a_letter = is_upper(value[0]) || is_lower(value[0]) || (value[0] & 0x80) != 0;
  if (!starts_with_a_letter || !is_digit(value.back())) return "";
  if (value.find_first_of("/\\.:") != std::string_view::npos) return "";
  std::string pattern;
  for (const char c : value) {
    if (!is_digit(c) || !pattern.ends_with('#')) pattern += is_digit(c) ? '#' : c;
  }
  return pattern;
}

struct Repetition {
  std::unordered_map<std::string_view, std::size_t> counts;
  std::size_t rows = 0;
  std::size_t shared_rows = 0;  // whose value is in another row too

  bool many_small_groups() const {
    return counts.size() >= 10 && rows <= 50 * counts.size() && 5 * shared_rows >= rows;
  }

  bool follows_an_id_scheme() const {
    std::map<std::string, std::size_t> patterns;
    for (const auto& entry : counts) ++patterns[id_pattern(entry.first)];
    patterns.erase("");
    return std::ranges::any_of(patterns,
                               [&](const auto& entry) { return 10 * entry.second >= 9 * counts.size(); });
  }
};

Repetition repetition_in(const Column& column) {
  Repetition found;
  for (const auto& cell : column.cells) {
    const std::string_view value = trim(cell);
    if (value.empty() || value == "NA" || value == "N/A" || value == "NaN" || value == "nan") continue;
    ++found.rows;
    const std::size_t count = ++found.counts[value];
    if (count > 1) found.shared_rows += count == 2 ? 2 : 1;
  }
  return found;
}

bool looks_like_groups(const std::string& name, const Repetition& values) {
  if (values.shared_rows == 0) return false;
  const std::vector<std::string> words = words_of(name);
  // A column "case" with two values tells cases from controls.
  if (is_subject_name(words) && values.counts.size() > 2) return true;
  if (!values.many_small_groups()) return false;
  return (!words.empty() && is_one_of(id_words, words.back())) || values.follows_an_id_scheme();
}

}  // namespace

void report_identical_samples(const Samples& samples, const std::vector<std::string>& content_hashes,
                              const std::vector<Split>& splits, Problems& problems, double chance_pairs) {
  if (!samples.nodes.empty()) return;  // nodes with the same values still differ in their edges
  std::unordered_map<std::string_view, std::size_t> set_of_hash;
  double pairs = 0;
  std::vector<std::vector<std::size_t>> sets;
  for (std::size_t row = 0; row < content_hashes.size(); ++row) {
    const auto [entry, is_new] = set_of_hash.try_emplace(content_hashes[row], sets.size());
    if (is_new) sets.emplace_back();
    pairs += static_cast<double>(sets[entry->second].size());
    sets[entry->second].push_back(row);
  }
  // The margin is wide because features that go together agree far more often than independent ones.
  if (pairs <= 20 * chance_pairs) return;

  std::vector<std::string> leaks;
  std::size_t affected = 0;
  for (const auto& rows : sets) {
    const auto divides = [&](const Split& split) {
      return std::ranges::any_of(rows, [&](std::size_t row) { return split[row] != split[rows[0]]; });
    };
    if (std::ranges::none_of(splits, divides)) continue;
    std::vector<std::string> ids;
    for (const std::size_t row : rows) ids.push_back('"' + samples.ids[row] + '"');
    leaks.push_back('[' + list_some(ids, 4) + ']');
    affected += rows.size();
  }
  if (leaks.empty()) return;
  problems.warn(fmt::format(
      "data: identical samples lie on both sides of a split, which inflates the score: {} in {}, {}. "
      "Remove the copies, or put them in one group of data.group",
      count_of(affected, "sample"), count_of(leaks.size(), "set"), list_some(leaks, 5)));
}

void report_possible_groups(const std::vector<Column>& columns, const Settings& settings, Problems& problems,
                            const std::vector<std::string>& groups) {
  const Settings::Data& data = settings.data;
  // Groups of one sample each, as by a case number, keep nothing together.
  if (data.group.declined || (groups.empty() && !data.group.column.empty()) ||
      std::set(groups.begin(), groups.end()).size() < groups.size())
    return;
  for (const Column& column : columns) {
    const std::string& name = column.name;
    const bool is_label = std::ranges::find(data.label.names, name) != data.label.names.end();
    if (name.empty() || is_label || name == data.input || name == settings.folds.column) continue;
    const Repetition values = repetition_in(column);
    if (!looks_like_groups(name, values)) continue;
    problems.warn(fmt::format(
        "data.group {4}, but column \"{0}\" looks like a patient id: it has {1} in {2} rows, and {3} "
        "rows "
        "share theirs with another. A patient on both sides of a split inflates the score. Set data.group = "
        "\"{0}\", or data.group = false if the rows are independent",
        name, count_of(values.counts.size(), "value"), values.rows, values.shared_rows,
        groups.empty() ? "is not set" : "has one row in each group"));
  }
}

}  // namespace cleanfold
