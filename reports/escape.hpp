#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cleanfold::reports {

// Each function escapes text so that it appears literally in its format and never acts as markup.

/// For elements and quoted attributes, of HTML and of SVG.
std::string html_text(std::string_view text);
/// The result is one line, for a cell or a paragraph.
std::string markdown_text(std::string_view text);
/// The result is one line. Non-ASCII letters stay UTF-8.
std::string latex_text(std::string_view text);

/// Prepends an apostrophe if a spreadsheet would read the text as a formula. Numbers are unchanged.
std::string spreadsheet_text(std::string_view text);

/// A CSV record of cells that have gone through spreadsheet_text().
std::string spreadsheet_line(std::vector<std::string> cells);

}  // namespace cleanfold::reports
