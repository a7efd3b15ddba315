#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "datasets/groups/words.hpp"
#include "datasets/tables/spelling.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view health_words =
    " absent alive background clear cn control controls ctl ctrl false hc health healthy intact n nc nil nl "
    "none normal normals placebo regular sham stable survived typical unremarkable wildtype wt ";
// Words that rank between "healthy" and a finding.
constexpr std::string_view remainder_words = " benign else low mild misc other others remaining rest ";
constexpr std::string_view finding_words =
    " abnormal cancer carcinoma case cases dead deceased died disease diseased finding findings high ill "
    "infected lesion "
    "malignant pathological patient patients pos positive present severe sick true tumor tumour y yes ";
constexpr std::string_view negating_words = " free neg negative no non not without ";

// Whether `name` is a negation: "non-covid", "noncovid", "HER2-", or "uninfected" if `other` is "infected".
bool is_negated(const std::string& name, const std::string& other) {
  const std::string folded = datasets::normalize_name(name);
  const auto negates = [&](const char* prefix) { return folded == prefix + datasets::normalize_name(other); };
  const bool no_finding = folded.starts_with("no") && datasets::is_one_of(finding_words, folded.substr(2));
  return datasets::mentions(name, negating_words) || no_finding || name.ends_with('-') ||
         folded.starts_with("non") ||
         std::ranges::any_of(std::array{"a", "ab", "in", "no", "not", "un"}, negates);
}

// From -2 for a name that means healthy to 2 for a finding. 0 if the name gives no hint.
int severity_of(const std::string& name, const std::string& other) {
  const bool negated = is_negated(name, other) && datasets::normalize_name(name) != "none";
  if (lower(name) == "m" && lower(other) == "b") return 2;  // malignant and benign
  if (datasets::mentions(name, health_words) && !datasets::mentions(name, " carcinoma "))
    return negated && !datasets::mentions(name, " neg negative ") ? 2 : -2;
  if (datasets::mentions(name, " benign ")) return negated ? 2 : -1;
  if (negated)
    return datasets::mentions(other, health_words) &&
                   datasets::normalize_name(name).ends_with(datasets::normalize_name(other))
               ? 2
               : -2;
  if (datasets::mentions(name, remainder_words)) return -1;
  return datasets::mentions(name, finding_words) || name.ends_with('+') ? 2 : 0;
}

}  // namespace

void guess_positive(const tasks::Samples& samples, Draft& draft) {
  if (samples.positive < 0) return;
  const std::string& first = samples.classes[0];
  const std::string& last = samples.classes[1];
  const auto choose = [&](bool takes_first, std::string_view reason) {
    draft.set("data.positive", takes_first ? first : last,
              fmt::format("guess: the class to find{} {}", reason,
                          datasets::in_quotes(takes_first ? last : first)));
  };
  // With codes such as 0 and 1, or "grade2" and "grade3", the higher code is the finding.
  const bool codes =
      datasets::words_of(first) == datasets::words_of(last) && std::ranges::any_of(last, is_digit);
  const std::size_t of_first = std::ranges::count(samples.labels, 0);
  if (const int lead = severity_of(first, last) - severity_of(last, first); lead != 0) {
    choose(lead > 0, ", not");
  } else if (codes || 2 * of_first == samples.size()) {
    choose(false, ", as the last in order; or");
  } else {
    choose(2 * of_first < samples.size(), ", as the rarer one; or");
  }
}

}  // namespace cleanfold::planning
