#include "slurm/quoting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "settings/schema.hpp"

namespace cleanfold::slurm {
namespace {

bool is_plain(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string::npos;
  });
}

}  // namespace

std::string shell_word(std::string_view text) {
  if (is_plain(text)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + '\'';
}

std::string directive_word(std::string_view text, std::string_view what) {
  if (text.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
    throw InputError(
        fmt::format("{}: expected one line of text, as an #SBATCH line can hold no more, found {}", what,
                    settings::toml_value(text)));
  }
  const std::string small = lower(text);
  std::string word;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // sbatch treats "hetjob" and "packjob" as separators anywhere in a line, even in quotes, so escape them.
    const std::string_view so_far = std::string_view(small).substr(0, i + 1);
    const bool ends_keyword = so_far.ends_with("hetjob") || so_far.ends_with("packjob");
    if (text[i] == '"' || text[i] == '\\' || ends_keyword) word += '\\';
    word += text[i];
  }
  return is_plain(word) ? word : '"' + word + '"';
}

std::string literal_pattern(std::string_view path) {
  if (path.find('\\') != std::string::npos) {
    throw InputError(fmt::format(
        "{}: SLURM cannot write a log to a path with a backslash; give another folder with --out", path));
  }
  std::string pattern;
  for (const char c : path) pattern.append(c == '%' ? 2 : 1, c);
  return pattern;
}

}  // namespace cleanfold::slurm
