#pragma once

#include <string>
#include <string_view>

namespace cleanfold {

/// Without white space at either end, no-break and zero-width spaces included.
std::string_view strip(std::string_view text);

// In all that follow, bytes that are not UTF-8, as in a file's name, stay as they are.

/// Unicode's NFKC_Casefold: equal for texts that differ in case, or in how their letters are encoded.
std::string fold_unicode(std::string_view text);
/// Equal for texts that differ only in spaces or in case.
std::string fold_spelling(std::string_view text);
/// The same for the names of columns, where "_" and "-" count as spaces, after fold_unicode().
std::string fold_name(std::string_view name);
/// Also equal for texts that differ in accents, in how those are encoded, in full-width letters or in a
/// final full stop: likely, but not certain, to mean the same.
std::string fold_loosely(std::string_view text);

/// Whether this is how programs write a missing value: NA, NaN, null and the like.
bool is_missing_marker(std::string_view cell);
/// Whether a column's name suggests that it identifies a patient or a sample.
bool names_an_identifier(std::string_view name);

/// In quotes, on one line, and cut short if it is long: for messages.
std::string in_quotes(std::string_view text);

}  // namespace cleanfold
