#pragma once

#include <string>
#include <vector>

namespace cleanfold::reports::html {

struct Section {
  const char* id;
  const char* heading;
  std::string inner;     // HTML; an empty section is left out
  bool is_open = false;  // else it is folded until it is clicked, linked to or printed
};

/// The whole HTML document, with its style and a script that saves plots. Its content security policy forbids
/// all network requests.
std::string page(const std::string& title, const std::string& subtitle, const std::vector<Section>& sections);

}  // namespace cleanfold::reports::html
