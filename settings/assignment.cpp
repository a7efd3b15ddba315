#include "settings/assignment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/machine.hpp"

namespace cleanfold::settings {
namespace {

std::string unknown_key(const Assignment& assignment) {
  const std::string& key = assignment.key;
  const std::string start = fmt::format("{}: unknown setting \"{}\"", assignment.origin, key);
  if (key.starts_with("arm.")) return start + " (did you mean \"arms" + key.substr(3) + "\"?)";
  if (is_section(key)) return fmt::format("{}: that is a section, written as [{}]", start, key);
  const std::size_t dot = key.find('.');
  if (assignment.value.is_array() && dot != std::string::npos &&
      find_declaration(key.substr(dot + 1)) != nullptr) {
    return start + "; lists of values to try go in [sweep] or [tune]";
  }
  if (const auto near = nearest_key(key)) return fmt::format("{} (did you mean \"{}\"?)", start, *near);
  return start + "; `cleanfold settings` lists them all";
}

std::string resolve_path(std::string text, const fs::path& folder) {
  if (text.empty() || text.find("://") != std::string::npos) return text;
  if (const auto home = environment_variable("HOME"); home && text.starts_with("~/"))
    text.replace(0, 1, *home);
  if (!fs::exists(folder / text)) std::ranges::replace(text, '\\', '/');
  return fs::weakly_canonical(folder / text).string();
}

// A network of transformers may be named by a local folder with its config, which is then a path like any
// other.
std::string resolve_network(const std::string& arch, const fs::path& folder) {
  const std::string prefix = "transformers:";
  if (!arch.starts_with(prefix)) return arch;
  const fs::path local = resolve_path(arch.substr(prefix.size()), folder);
  return fs::exists(local / "config.json") ? prefix + local.string() : arch;
}

}  // namespace

bool is_section(const std::string& key) {
  return std::ranges::any_of(declarations(), [&](const auto& d) { return d.key().starts_with(key + '.'); });
}

const Declaration* declaration_of(const Assignment& assignment, Problems& problems) {
  const Declaration* declaration = find_declaration(assignment.key);
  if (declaration == nullptr) problems.error(unknown_key(assignment));
  return declaration;
}

bool assign(const Assignment& assignment, Arm& arm, Problems& problems) {
  const Declaration* declaration = declaration_of(assignment, problems);
  if (declaration == nullptr) return false;
  if (declaration->shared && !assignment.arm.empty()) {
    problems.error(
        fmt::format("{}: an arm cannot change {}, which all arms share so that they can be compared; "
                    "set it outside [arms.{}]",
                    assignment.origin, assignment.key, assignment.arm));
    return false;
  }
  Json value = assignment.value;
  if (declaration->path && value.is_string()) value = resolve_path(value, assignment.folder);
  if (assignment.key == "model.arch" && value.is_string()) value = resolve_network(value, assignment.folder);
  if (assignment.key == "data.input" && value == false) value = "";
  // Users do not quote a class name that is a number or a boolean.
  if (assignment.key == "data.positive" && value.is_primitive() && !value.is_string()) value = value.dump();
  if (assignment.key != declaration->key()) {
    value = declaration->field.get(arm.settings);
    value[assignment.key.substr(declaration->key().size() + 1)] = assignment.value;
  }
  if (const auto wrong = declaration->assign(arm.settings, value)) {
    problems.error(assignment.origin + ": " + *wrong);
    return false;
  }
  if (const Declaration* replaced = find_declaration(declaration->replaces)) {
    replaced->field.set(arm.settings, Json());
    if (arm.origins.contains(replaced->key())) arm.origins[replaced->key()] = assignment.origin;
  }
  arm.origins[declaration->key()] = arm.origins[assignment.key] = assignment.origin;
  return true;
}

}  // namespace cleanfold::settings
