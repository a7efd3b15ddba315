#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace cleanfold::datasets {

// Words in column and file names that hint at subjects. Each word in a list has a space on both sides.

/// Words for the person or animal that is scanned or measured, the most common first.
inline constexpr std::string_view person_words =
    " patient subject participant person volunteer individual donor speaker mouse subj sub pat pid ptid mrn "
    "usubjid eid rid ";
/// Words for a category that many independent samples share.
inline constexpr std::string_view category_words =
    " arm batch category center centre chunk class clinic cohort country data dataset device diagnosis fold "
    "folder grade group hospital images institution label level machine manufacturer model part protocol "
    "region scanner set shard site source split stage subset subtype test testing train training type val "
    "valid validation vendor ward year zip ";
/// Words for one of several samples of a subject.
inline constexpr std::string_view part_words =
    " crop frame left od os patch right series ses session slice tile timepoint view visit ";

bool is_one_of(std::string_view words, std::string_view word);

/// Splits a name such as "StudyInstanceUID", "MRNCode" or "patient id 2" into lower-case words; drops digits.
std::vector<std::string> words_of(std::string_view name);

/// Whether one of the name's words is one of `words`.
bool mentions(std::string_view name, std::string_view words);

}  // namespace cleanfold::datasets
