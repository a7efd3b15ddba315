#pragma once

#include "datasets/groups/clues.hpp"

namespace cleanfold::datasets {

/// The subjects found in a list of ids or paths.
struct PathClue {
  Certainty certainty;
  std::vector<std::string> subjects;  // as in SubjectClue
  std::string pattern;                // a regular expression that should capture the subjects
  std::string second_pattern;         // for the paths that `pattern` does not match
};

/// The characters that separate the tokens of a path.
inline constexpr std::string_view path_separators = "/_-. ";

/// Subjects that are numbered after one of `words`, as in "sick/patient07_slice3.png".
std::optional<PathClue> named_subjects(const std::vector<std::string>& paths, const tasks::Samples& samples,
                                       std::string_view words);

/// Subjects found from the paths' structure alone: the outermost folder, or else the shortest prefix of the
/// file name, under which the same numbers or words recur, as in "sick/0007/3.png" and "0007_left.png".
std::optional<PathClue> unnamed_subjects(const std::vector<std::string>& paths,
                                         const tasks::Samples& samples);

/// Whether the supposed subjects are just the labels: each class has one subject, or each equals its target.
bool subjects_are_labels(const std::vector<std::string>& subjects, const tasks::Samples& samples);

/// The difference of labels or targets within a subject, divided by their difference between random samples.
/// 0 if each subject has one label, about 1 if labels are independent of subjects, nullopt if undefined.
std::optional<double> label_spread(const std::vector<std::string>& subjects, const tasks::Samples& samples);

/// The parts of a path between its separators.
std::vector<std::string_view> tokens_of(std::string_view path);

}  // namespace cleanfold::datasets
