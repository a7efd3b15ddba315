#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/dataset.hpp"

namespace cleanfold::datasets {

enum class Certainty {
  possible,       // could also be a category, or numbering that restarts in each class
  unless_copies,  // file names such as "7_a" and "7_b", which could also be copies of one image
  clear,
  person,  // clear, and called "patient" or similar, so the groups should never split it
};

/// Evidence in the data that several samples come from one subject.
struct SubjectClue {
  Certainty certainty;
  std::vector<std::string> subjects;  // for each sample, blank if unknown. At least one repeats
  std::string finding;                // `column "mrn" looks like a patient id`
  // The [data] settings that would group the samples by these subjects. All are empty if no setting can.
  std::string group, group_pattern, id;
  bool may_be_a_code = false;  // may be a code, such as a diagnosis; a subject only if the labels follow it
};

/// The clues in the unused columns, the ids and paths, and DICOM's patient ids, with the best grouping first.
std::vector<SubjectClue> find_subject_clues(const Dataset& data, const settings::Settings& settings);

/// A clue if the column's name and cells look like a patient id.
std::optional<SubjectClue> column_clue(const tasks::Column& column);

/// A clue for a column of any name whose numbered values form many small groups. The caller must confirm it
/// with label_spread().
std::optional<SubjectClue> numbering_clue(const tasks::Column& column);

/// Reports an error if samples share a subject and the settings neither name groups nor set data.group =
/// false. It is only a warning if:
/// - the evidence is weak; or
/// - groups are set, but split a subject; or
/// - the run `keeps_its_splits`.
/// `samples` are the samples of `data`, with their copies marked if those are known.
void report_subject_clues(const Dataset& data, const tasks::Samples& samples,
                          const settings::Settings& settings, bool keeps_its_splits, Problems& problems);

}  // namespace cleanfold::datasets
