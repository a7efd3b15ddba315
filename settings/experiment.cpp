#include "settings/experiment.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "settings/arm_names.hpp"
#include "settings/grid.hpp"
#include "settings/write.hpp"

namespace cleanfold::settings {
namespace {

constexpr std::uintmax_t max_file_bytes = 1 << 20;
constexpr int max_depth = 16;

// toml++ sorts keys; arms, classes and errors should come in the order that the user wrote.
std::vector<std::pair<std::string, const toml::node*>> in_file_order(const toml::table& table) {
  std::vector<std::pair<std::string, const toml::node*>> entries;
  for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
  std::ranges::stable_sort(entries, {}, [](const auto& entry) {
    const toml::source_position& place = entry.second->source().begin;
    return std::pair(place.line, place.column);
  });
  return entries;
}

Json to_json(const toml::node& node) {
  if (node.is_boolean()) return node.as_boolean()->get();
  if (node.is_integer()) return node.as_integer()->get();
  if (node.is_floating_point()) return node.as_floating_point()->get();
  if (node.is_string()) return node.as_string()->get();
  if (node.is_table()) {
    Json table = Json::object();
    for (const auto& [key, item] : in_file_order(*node.as_table())) table[key] = to_json(*item);
    return table;
  }
  if (node.is_array()) {
    Json items = Json::array();
    for (const auto& item : *node.as_array()) items.push_back(to_json(item));
    return items;
  }
  std::ostringstream date;
  node.visit([&](const auto& value) { date << value; });
  return date.str();
}

// toml++ recurses once for each part of a dotted key, with no limit of its own.
void refuse_deep_keys(const std::string& text, const std::string& name) {
  int number = 0;
  for (const auto& line : split(text, '\n')) {
    ++number;
    const std::string_view key = std::string_view(line).substr(0, line.find('#'));
    if (std::ranges::count(key, '.') - std::ranges::count(key, ',') > 64 * max_depth) {
      throw InputError(fmt::format("{}:{}: a key nested this deep is no setting", name, number));
    }
  }
}

std::string syntax_hint(const std::string& line) {
  if (line.starts_with("```")) return "; remove the Markdown fence around the settings";
  if (line.find("\u00a0") != std::string::npos) return "; replace the no-break space with a plain one";
  if (line.find("“") != std::string::npos || line.find("”") != std::string::npos) {
    return "; use straight quotes (\") instead of typographic ones";
  }
  if (line.find('\\') != std::string::npos) return "; write paths with / or in single quotes";
  if (line.find("True") != std::string::npos || line.find("False") != std::string::npos) {
    return "; true and false are written in lower case";
  }
  if (line.find('=') == std::string::npos && line.find(':') != std::string::npos) {
    return "; a setting is written as name = value";
  }
  const std::string_view value = trim(std::string_view(line).substr(line.find('=') + 1));
  if (line.find('=') != std::string::npos && !value.empty() &&
      std::isalpha(static_cast<unsigned char>(value[0])) != 0) {
    return "; text goes in quotes";
  }
  return "";
}

toml::table parse_file(const fs::path& file) {
  const std::string name = display_path(file);
  if (fs::is_directory(file)) throw InputError(name + " is a folder; give the experiment's .toml file");
  if (!fs::exists(file)) throw InputError(no_such_file(file, name));
  if (fs::is_regular_file(file) && fs::file_size(file) > max_file_bytes) {
    throw InputError(name + " is over 1 MB, too large for an experiment file; data belongs in data.path");
  }
  const std::string text = to_utf8(read_file(file), name);
  refuse_deep_keys(text, name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto lines = split(text, '\n');
    const std::size_t number = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    throw InputError(fmt::format("{}:{}: not valid TOML: {}{}", name, number, error.description(),
                                 syntax_hint(lines[number - 1])));
  }
}

class Reader {
 public:
  Reader(const fs::path& file, Problems& problems) : file_(file), problems_(problems) {}

  void read_document(const toml::table& document) {
    for (const auto& [key, node] : in_file_order(document)) {
      if (key != "arms") {
        read_node("", key, *node, 0);
      } else if (!node->is_table()) {
        problems_.error(origin(*node) + ": arms: expected a table for each arm, such as [arms.scratch]");
      } else {
        for (const auto& [name, arm] : in_file_order(*node->as_table())) read_arm(name, *arm);
      }
    }
    names_its_arms = !arm_names.empty();
    if (!names_its_arms) arm_names.emplace_back("main");
    // Later assignments win: an arm overrides the rest of the file, and in each a grid overrides a value.
    std::ranges::stable_sort(assignments, {}, [](const Assignment& assignment) {
      return std::pair(!assignment.arm.empty(), key_in_grid(assignment.key).has_value());
    });
  }

  void read_override(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      problems_.error(fmt::format("--set {}: expected KEY=VALUE, such as train.lr=0.01", text));
      return;
    }
    Assignment assignment{"", std::string(trim(text.substr(0, equals))), {}, "--set", fs::current_path()};
    if (const auto parts = split(assignment.key, '.'); parts.size() > 2 && parts[0] == "arms") {
      assignment.arm = parts[1];
      for (const auto& name : arm_names) {  // an arm's name may contain dots, as in "lr0.1"
        if (name.size() > assignment.arm.size() && assignment.key.starts_with("arms." + name + '.')) {
          assignment.arm = name;
        }
      }
      assignment.key.erase(0, parts[0].size() + assignment.arm.size() + 2);
      if (std::ranges::find(arm_names, assignment.arm) == arm_names.end()) {
        problems_.error(
            fmt::format("--set {}: no arm \"{}\"; there are: {}", text, parts[1], list_some(arm_names)));
      }
    }
    assignment.value = override_value(assignment.key, std::string(trim(text.substr(equals + 1))));
    assignments.push_back(std::move(assignment));
  }

  std::vector<std::string> arm_names;
  bool names_its_arms = false;
  std::vector<Assignment> assignments;

 private:
  // A shell strips quotes, so a value that is not valid TOML of the setting's type is read as a string.
  static Json override_value(const std::string& key, const std::string& text) {
    Json value;
    try {
      value = to_json(*toml::parse("value = " + text).get("value"));
    } catch (const toml::parse_error&) {
      const auto setting = key_in_grid(key);
      if (!setting || !text.starts_with('[') || !text.ends_with(']')) return text;
      value = Json::array();
      for (const auto& item : split(text.substr(1, text.size() - 2), ','))
        value.push_back(override_value(key_in_grid(*setting) ? "" : *setting, std::string(trim(item))));
    }
    const Declaration* declaration = find_declaration(key);
    Settings trial{};
    const bool only_as_text = declaration != nullptr && !declaration->field.set(trial, value) &&
                              declaration->field.set(trial, text);
    return only_as_text && !value.is_boolean() ? Json(text) : value;
  }

  std::string origin(const toml::node& node) const {
    return fmt::format("{}:{}", display_path(file_), node.source().begin.line);
  }

  void read_arm(const std::string& name, const toml::node& node) {
    if (!can_name_an_arm(name)) {
      problems_.error(
          fmt::format("{}: \"{}\" cannot name an arm, whose name is also its folder's; use letters, "
                      "digits, - and _, and not \"cache\"",
                      origin(node), name));
    } else if (!node.is_table()) {
      problems_.error(
          fmt::format("{}: arms.{}: expected a table, such as [arms.{}]", origin(node), name, name));
    } else {
      arm_names.push_back(name);
      for (const auto& [key, child] : in_file_order(*node.as_table())) read_node(name, key, *child, 0);
    }
  }

  void read_node(const std::string& arm, const std::string& key, const toml::node& node, int depth) {
    const toml::table* table = node.as_table();
    const Declaration* declaration = find_declaration(key);
    const bool is_value = declaration != nullptr && !(declaration->merges && key == declaration->key());
    if (table != nullptr && !is_value && depth < max_depth && (!table->empty() || is_section(key))) {
      for (const auto& [name, child] : in_file_order(*table))
        read_node(arm, key + '.' + name, *child, depth + 1);
    } else {
      assignments.push_back({arm, key, to_json(node), origin(node), fs::absolute(file_).parent_path()});
    }
  }

  const fs::path& file_;
  Problems& problems_;
};

std::vector<Arm> arms_of(const Reader& reader, Problems& problems) {
  std::vector<Arm> arms;
  std::set<std::string> names;
  for (const auto& name : reader.arm_names) {
    std::vector<Assignment> own;
    std::ranges::copy_if(reader.assignments, std::back_inserter(own),
                         [&](const Assignment& a) { return a.arm.empty() || a.arm == name; });
    for (Arm& arm : expand_arm(reader.names_its_arms ? name : "", own, problems)) {
      if (!names.insert(arm.name).second && problems.errors().empty()) {
        problems.error(fmt::format("[sweep] makes two arms named \"{}\"; rename or remove one", arm.name));
      }
      arms.push_back(std::move(arm));
    }
    if (arms.size() > max_arms) {
      problems.error(
          fmt::format("the experiment has over {} arms, which is the limit; split it up", max_arms));
      break;
    }
  }
  return arms;
}

// The check for unused settings reads Arm::settings, which holds only the first candidate's values.
bool only_later_candidates_use(const std::string& key, const std::vector<Arm>& candidates) {
  const auto uses = [&](const Arm& arm) { return find_declaration(key)->used_by(arm.settings); };
  return !uses(candidates.front()) && std::ranges::any_of(candidates, uses);
}

// An arm that has columns alone, beside arms with images, does not inherit the settings for images.
void drop_image_settings(std::vector<Arm>& arms, const std::vector<Assignment>& assignments) {
  if (std::ranges::all_of(arms, [](const Arm& arm) { return arm.settings.data.input.empty(); })) return;
  for (Arm& arm : arms) {
    if (!arm.settings.data.input.empty() || !arm.settings.data.array.empty()) continue;
    for (const Assignment& shared : assignments) {
      const std::string& key = shared.key;
      const bool is_for_images = key.starts_with("preprocess.") || key.starts_with("augment.") ||
                                 key.starts_with("model.") || key == "train.backbone_lr";
      const bool is_inherited = shared.arm.empty() && arm.where(key) == shared.origin + ": " + key;
      if (!is_for_images || !is_inherited) continue;
      const Declaration& declaration = *find_declaration(key);
      declaration.field.set(arm.settings, declaration.initial);
      arm.origins.erase(key);
      arm.origins.erase(declaration.key());
    }
  }
}

void check_reference(const std::vector<Arm>& arms, Problems& problems) {
  const std::string& reference = arms.front().settings.metrics.reference;
  std::vector<std::string> names;
  for (const Arm& arm : arms) names.push_back(arm.name);
  if (reference.empty() || std::ranges::count(names, reference) > 0) return;
  problems.error(fmt::format("{}: no arm \"{}\"{}; give one of {}", arms.front().where("metrics.reference"),
                             reference, did_you_mean(reference, names), list_some(names)));
}

}  // namespace

std::string Arm::where(const std::string& key) const {
  const auto origin = origins.find(key);
  return origin == origins.end() ? key : origin->second + ": " + key;
}

Experiment load_experiment(const fs::path& file, const std::vector<std::string>& overrides) {
  Problems problems;
  Reader reader(file, problems);
  reader.read_document(parse_file(file));
  for (const auto& text : overrides) reader.read_override(text);
  Experiment experiment{.arms = arms_of(reader, problems)};
  problems.throw_if_errors();

  // A file that cleanfold wrote lists every setting on purpose, so none is dropped or warned of as unused.
  if (!fs::is_regular_file(file) || !read_file(file).starts_with(resolved_file_header)) {
    drop_image_settings(experiment.arms, reader.assignments);
    for (const auto& assignment : reader.assignments) {
      const std::string key = key_in_grid(assignment.key).value_or(assignment.key);
      if (find_declaration(key) != nullptr) experiment.written.emplace_back(key, assignment.origin);
    }
  }
  check_reference(experiment.arms, problems);
  for (const Arm& arm : experiment.arms) {
    const std::vector<Arm> candidates = candidates_of(arm);
    for (const Arm& candidate : candidates) check_rules(candidate, problems);
    std::erase_if(experiment.written,
                  [&](const auto& entry) { return only_later_candidates_use(entry.first, candidates); });
  }
  problems.throw_if_errors();
  return experiment;
}

}  // namespace cleanfold::settings
