#include "datasets/formats/spacing_file.hpp"

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::datasets {

void apply_spacing_file(const fs::path& stack, VolumeInfo& info) {
  const std::string stem = stack.stem().string();
  const std::size_t mark = stem.rfind('_');
  const bool of_a_channel = mark != std::string::npos && mark + 5 == stem.size() &&
                            std::ranges::all_of(stem.substr(mark + 1), is_digit);
  fs::path file = stack.parent_path() / (stem + ".json");
  if (of_a_channel && !fs::is_regular_file(file)) file.replace_filename(stem.substr(0, mark) + ".json");
  if (info.axes != 3 || !fs::is_regular_file(file)) return;
  const std::string name = file.filename().string();
  const Json content = parse_json(to_utf8(read_file(file), name), name);
  if (!content.contains("spacing")) return;
  const Json& spacing = content["spacing"];
  const auto is_length = [](const Json& value) { return value.is_number() && value > 0; };
  if (!spacing.is_array() || spacing.size() != 3 || !std::all_of(spacing.begin(), spacing.end(), is_length))
    throw InputError(fmt::format(R"({}: expected three lengths in "spacing", found {}; write [z, y, x])",
                                 name, json_line(spacing)));
  spacing.get_to(info.spacing);
  info.files.push_back(file);
}

}  // namespace cleanfold::datasets
