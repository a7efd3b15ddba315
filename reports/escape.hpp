#pragma once

#include <string>
#include <string_view>

namespace cleanfold {

// Each makes any text show as itself in its format, and never act as markup.

/// For elements and quoted attributes, of HTML and of SVG.
std::string html_text(std::string_view text);
/// On one line, for a cell or a paragraph.
std::string markdown_text(std::string_view text);
/// On one line. Letters beyond ASCII stay UTF-8.
std::string latex_text(std::string_view text);

/// With an apostrophe in front if a spreadsheet would take the text for a formula. A number stays one.
std::string spreadsheet_text(std::string_view text);

}  // namespace cleanfold
