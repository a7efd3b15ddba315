#pragma once

#include <string>
#include <string_view>

namespace cleanfold::datasets {

/// Without white space at either end, no-break and zero-width spaces included.
std::string_view strip(std::string_view text);

// All functions below leave bytes that are not UTF-8, as in some file names, unchanged.

/// Unicode's NFKC_Casefold: equal for texts that differ in case, or in how their letters are encoded.
std::string normalize_unicode(std::string_view text);
/// Removes spaces and folds case, so that texts that differ only in those become equal.
std::string normalize_spelling(std::string_view text);
/// For column names: normalize_unicode(), then normalize_spelling(), and "_" and "-" are removed too.
std::string normalize_name(std::string_view name);
/// Like normalize_spelling(), but also ignores accents, their encoding, full-width letters and a final full
/// stop. Texts with equal results probably mean the same, but not certainly.
std::string normalize_loosely(std::string_view text);

/// Whether this is how programs write a missing value: NA, NaN, null and the like.
bool is_missing_marker(std::string_view cell);
/// Whether a column's name suggests that it identifies a patient or a sample.
bool names_an_identifier(std::string_view name);

/// In quotes, on one line, and cut short if it is long: for messages.
std::string in_quotes(std::string_view text);

}  // namespace cleanfold::datasets
