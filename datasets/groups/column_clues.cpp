#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "datasets/groups/clues.hpp"
#include "datasets/groups/words.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Words = std::vector<std::string>;

// These may name a subject, but also a column of categories ("lesion": cyst, mass) or of measurements ("PT").
constexpr std::string_view ambiguous_words =
    " accession animal case exam groups lesion pt slide specimen study sub video ";
constexpr std::string_view id_words = " guid id identifier uid uuid ";
constexpr std::string_view number_words = " barcode hash idx index key nbr no nr num number ref ";
constexpr std::string_view naming_words = " code name ";
// "is_case" and "age_of_patient" describe a subject without naming one.
constexpr std::string_view describing_words = " age count has is n of per ";
constexpr std::string_view measuring_words =
    " date day days height mm month months score size time volume weight years ";

bool marks_a_number(std::string_view word) {
  return is_one_of(id_words, word) || is_one_of(number_words, word);
}

bool marks_an_id(std::string_view word) {
  return marks_a_number(word) || is_one_of(naming_words, word);
}

bool is_subject(std::string_view word) {
  return is_one_of(person_words, word) || is_one_of(ambiguous_words, word);
}

// Like words_of(), but also splits a compound such as "patientid" into its two words.
Words words_of_column(const std::string& name) {
  Words words;
  for (const std::string& word : words_of(name)) {
    std::size_t cut = 2;
    while (cut < word.size() && !(is_subject(word.substr(0, cut)) && marks_an_id(word.substr(cut)))) ++cut;
    words.push_back(word.substr(0, cut));
    if (cut < word.size()) words.push_back(word.substr(cut));
  }
  return words;
}

// Returns the word for the subject if the column's name says that it holds ids, else "". The last word
// decides: "anon_patient" and "patient_no" are ids, while "patient_sex" and "patient_zip_code" are not.
std::string subject_named(const Words& words) {
  const auto describes = [](const std::string& word) { return is_one_of(describing_words, word); };
  if (words.empty() || words.front() == "num" || std::ranges::any_of(words, describes)) return "";
  if (is_subject(words.back())) return words.back();
  const auto subject = std::ranges::find_if(words, is_subject);
  const auto is_category = [](const std::string& word) { return is_one_of(category_words, word); };
  if (subject == words.end() || std::any_of(subject, words.end(), is_category)) return "";
  // As in "Patient ID (anon)", or "patient_id_x" after a merge.
  return marks_an_id(words.back()) || marks_a_number(subject[1]) ? *subject : "";
}

// The pattern of an id, such as "P#" for "P017". Empty for plain numbers and for text that is no id.
std::string scheme_of(std::string_view value) {
  const auto only = [&](const char* letters) { return value.find_first_not_of(letters) == value.npos; };
  if (value.size() >= 16 && only("0123456789abcdefABCDEF-") && !only("0123456789-")) return "hash";
  if (only("0123456789.") && std::ranges::count(value, '.') >= 4) return "DICOM UID";
  const bool starts_with_a_letter = is_letter(value[0]) || (value[0] & 0x80) != 0;
  if (!starts_with_a_letter || !is_digit(value.back())) return "";
  if (value.find_first_of("/\\.:") != std::string_view::npos) return "";
  std::string scheme;
  for (const char c : value) {
    if (!is_digit(c) || !scheme.ends_with('#')) scheme += is_digit(c) ? '#' : c;
  }
  return scheme;
}

bool is_fraction(std::string_view value) {
  return value.find_first_not_of("-0123456789.,") == value.npos && !value.ends_with(".0") &&
         std::ranges::count(value, '.') + std::ranges::count(value, ',') == 1;
}

std::string_view value_in(std::string_view cell) {
  return is_missing_marker(trim(cell)) ? "" : trim(cell);
}

struct Repetition {
  std::unordered_map<std::string_view, std::size_t> counts;
  std::size_t rows = 0;
  std::size_t shared_rows = 0;  // rows whose value occurs in another row too

  bool many_small_groups(std::size_t fewest = 10, std::size_t mean_size = 50) const {
    return counts.size() >= fewest && rows <= mean_size * counts.size() && 5 * shared_rows >= rows;
  }

  bool most_values(const auto& holds) const {
    const std::size_t found =
        std::ranges::count_if(counts, [&](const auto& entry) { return holds(entry.first); });
    return 2 * found > counts.size();
  }

  // The scheme_of() that at least 90% of the distinct values share, or "".
  std::string scheme() const {
    std::map<std::string, std::size_t> schemes;
    for (const auto& entry : counts) ++schemes[scheme_of(entry.first)];
    const auto usual = std::ranges::find_if(
        schemes, [&](const auto& entry) { return 10 * entry.second >= 9 * counts.size(); });
    return usual == schemes.end() ? "" : usual->first;
  }
};

Repetition repetition_in(const tasks::Column& column) {
  Repetition found;
  for (const std::string& cell : column.cells) {
    const std::string_view value = value_in(cell);
    if (value.empty()) continue;
    ++found.rows;
    const std::size_t count = ++found.counts[value];
    if (count > 1) found.shared_rows += count == 2 ? 2 : 1;
  }
  return found;
}

struct Verdict {
  Certainty certainty;
  bool may_be_a_code = false;
};

std::optional<Verdict> judge_ambiguous(const std::string& subject, const Repetition& values) {
  const bool numbered = values.most_values([](auto value) { return std::ranges::any_of(value, is_digit); });
  if (values.most_values(is_fraction) || values.counts.size() < (numbered ? 5 : 10)) return std::nullopt;
  if (numbered && (subject == "case" || subject == "animal")) return Verdict{Certainty::clear};
  return Verdict{values.many_small_groups(20, 20) ? Certainty::clear : Certainty::possible, subject == "pt"};
}

std::optional<Verdict> judge(const std::string& name, const Repetition& values) {
  // A column "patient" with only two values is a flag for patient or control, not an id.
  if (values.shared_rows == 0 || values.counts.size() <= 2) return std::nullopt;
  const Words words = words_of_column(name);
  const std::string subject = subject_named(words);
  if (is_one_of(ambiguous_words, subject))
    return marks_a_number(words.back()) ? Verdict{Certainty::clear} : judge_ambiguous(subject, values);
  if (!subject.empty()) return Verdict{Certainty::person};

  if (!values.many_small_groups() || mentions(name, category_words)) return std::nullopt;
  const std::string scheme = values.scheme();
  const bool named_id = !words.empty() && is_one_of(id_words, words.back());
  if ((scheme.empty() && !named_id) || mentions(scheme, category_words) || mentions(scheme, part_words))
    return std::nullopt;
  if (mentions(scheme, person_words) || mentions(scheme, " case p hash uid ") ||
      (named_id && words.size() == 1))
    return Verdict{Certainty::clear};
  return Verdict{values.many_small_groups(20, 20) ? Certainty::clear : Certainty::possible, true};
}

SubjectClue clue_for(const tasks::Column& column, Verdict verdict) {
  SubjectClue clue{.certainty = verdict.certainty,
                   .finding = fmt::format("column {} looks like a patient id", in_quotes(column.name)),
                   .group = column.name,
                   .may_be_a_code = verdict.may_be_a_code};
  for (const std::string& cell : column.cells) clue.subjects.emplace_back(value_in(cell));
  return clue;
}

}  // namespace

std::optional<SubjectClue> column_clue(const tasks::Column& column) {
  const auto verdict = judge(column.name, repetition_in(column));
  if (!verdict) return std::nullopt;
  return clue_for(column, *verdict);
}

std::optional<SubjectClue> numbering_clue(const tasks::Column& column) {
  if (mentions(column.name, describing_words) || mentions(column.name, category_words) ||
      mentions(column.name, measuring_words))
    return std::nullopt;
  const Repetition values = repetition_in(column);
  const auto is_numbered = [](std::string_view value) {
    return is_digit(value.back()) && !is_fraction(value);
  };
  if (!values.many_small_groups(20, 20) || 5 * values.shared_rows < 4 * values.rows ||
      !values.most_values(is_numbered))
    return std::nullopt;
  return clue_for(column, {Certainty::clear});
}

}  // namespace cleanfold::datasets
