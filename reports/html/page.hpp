#pragma once

#include <string>
#include <vector>

namespace cleanfold::html {

struct Section {
  const char* id;
  const char* heading;
  std::string inner;  // HTML; an empty section is left out
};

/// The whole document, with its style and its one script, which saves plots. It forbids itself any request.
std::string page(const std::string& title, const std::string& subtitle, const std::vector<Section>& sections);

}  // namespace cleanfold::html
