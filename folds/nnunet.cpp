#include "folds/nnunet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <random>
#include <system_error>
#include <unordered_map>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "folds/case_names.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

using Names = std::vector<std::string>;

constexpr std::int64_t max_file_bytes = 64'000'000;

std::vector<int> rows_by_name(const Names& names) {
  std::vector<int> rows = first_rows(names.size());
  std::ranges::sort(rows, {}, [&](int row) -> const std::string& { return names[row]; });
  return rows;
}

// NumPy's RandomState.shuffle, which masks each draw and rejects those that are too large.
void shuffle_like_numpy(std::vector<int>& rows, std::uint32_t seed) {
  std::mt19937 generator(seed);
  for (std::size_t count = rows.size(); count > 1; --count) {
    std::size_t other = count;
    while (other >= count) other = generator() & (std::bit_ceil(count) - 1);
    std::swap(rows[count - 1], rows[other]);
  }
}

class SampleFinder {
 public:
  static constexpr int none = -1;

  explicit SampleFinder(const tasks::Samples& samples) {
    const Names names = case_names(samples);
    for (int row = 0; row < std::ssize(names); ++row) {
      by_id_.emplace(samples.ids[row], row);
      for (const std::string& name : {names[row], file_stem(samples.ids[row])}) {
        int& found = by_stem_.emplace(name, row).first->second;
        if (found != row) found = none;  // a stem that two samples share is ambiguous
      }
    }
  }

  int find(std::string name) const {
    if (const auto found = by_id_.find(name); found != by_id_.end()) return found->second;
    name = trim(name);
    std::ranges::replace(name, '\\', '/');
    if (const auto found = by_id_.find(name); found != by_id_.end()) return found->second;
    const auto found = by_stem_.find(file_stem(name));
    return found == by_stem_.end() ? none : found->second;
  }

 private:
  std::unordered_map<std::string, int> by_id_, by_stem_;
};

Json read_folds(const fs::path& file, const std::string& source) {
  if (!fs::is_regular_file(file)) throw InputError("folds.file: " + no_such_file(file, source));
  if (const auto size = static_cast<std::int64_t>(fs::file_size(file)); size > max_file_bytes) {
    throw InputError(fmt::format("{}: {} is over the limit of {} for folds.file; use folds.column instead",
                                 source, format_bytes(size), format_bytes(max_file_bytes)));
  }
  Json folds = parse_json(to_utf8(read_file(file), source), source);
  if (folds.is_array() && folds.size() >= 2) return folds;
  throw InputError(fmt::format(
      R"({}: expected a list of at least 2 folds, each like {{"train": [...], "val": [...]}}, found {}; )"
      "set folds.file to a splits_final.json",
      source,
      folds.is_array() ? count_of(folds.size(), "fold") : fmt::format("a JSON {}", folds.type_name())));
}

Names names_in(const Json& folds, std::size_t fold, const char* key, const std::string& source) {
  const auto fail = [&](std::string_view found) {
    return InputError(fmt::format(R"({}: fold {}: expected "{}" to be a list of case names, found {}; each )"
                                  R"(fold is like {{"train": ["a", "b"], "val": ["c"]}})",
                                  source, fold, key, found));
  };
  if (!folds[fold].contains(key)) throw fail("no such key");
  const Json& list = folds[fold][key];
  if (!list.is_array()) throw fail(fmt::format("a JSON {}", list.type_name()));
  if (list.empty()) throw fail("an empty list");
  Names names;
  for (const Json& name : list) {
    if (!name.is_string() && !name.is_number_integer())
      throw fail(fmt::format("a JSON {} in it", name.type_name()));
    names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  return names;
}

struct ListedFold {
  std::vector<int> train, val;
};

std::vector<ListedFold> find_rows(const Json& folds, const tasks::Samples& samples,
                                  const std::string& source) {
  const SampleFinder finder(samples);
  Names unknown;
  const auto rows_of = [&](std::size_t fold, const char* key) {
    std::vector<int> rows;
    for (const std::string& name : names_in(folds, fold, key, source)) {
      rows.push_back(finder.find(name));
      if (rows.back() == SampleFinder::none) unknown.push_back(json_line(name.substr(0, 160)));
    }
    return rows;
  };
  std::vector<ListedFold> listed;
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    listed.push_back({rows_of(fold, "train"), rows_of(fold, "val")});
  }
  if (unknown.empty()) return listed;
  std::ranges::sort(unknown);
  unknown.erase(std::unique(unknown.begin(), unknown.end()), unknown.end());
  throw InputError(fmt::format(
      "{}: expected the id or the file stem of one sample, such as \"{}\", found {}: {}. Remove them, or "
      "set data.id to the column that has these names",
      source, case_names(samples).front(), count_of(unknown.size(), "other name"), list_some(unknown)));
}

Split held_out_in(const std::vector<ListedFold>& folds, const tasks::Samples& samples,
                  const std::string& source) {
  Split split(samples.size(), -1);
  Names faults;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    for (const int row : folds[fold].val) {
      const int earlier = std::exchange(split[row], fold);
      if (earlier < 0 || earlier == fold) continue;
      faults.push_back(fmt::format("\"{}\" is in those of folds {} and {}", samples.ids[row], earlier, fold));
    }
  }
  for (std::size_t row = 0; row < split.size(); ++row) {
    if (split[row] < 0) faults.push_back(fmt::format("\"{}\" is in none", samples.ids[row]));
  }
  if (faults.empty()) return split;
  throw InputError(
      fmt::format("{}: expected each sample in the \"val\" list of one fold, but {}. Correct the lists, or "
                  "remove those samples from the data",
                  source, list_some(faults)));
}

void require_complement(const ListedFold& listed, int fold, const Split& split, const tasks::Samples& samples,
                        const std::string& source) {
  std::vector<bool> trained(split.size());
  for (const int row : listed.train) trained[row] = true;
  Names faults;
  for (std::size_t row = 0; row < split.size(); ++row) {
    if (trained[row] != (split[row] == fold)) continue;
    faults.push_back(fmt::format("\"{}\" is in {}", samples.ids[row], trained[row] ? "both" : "neither"));
  }
  if (faults.empty()) return;
  throw InputError(
      fmt::format("{}: fold {}: expected each sample in either \"train\" or \"val\", but {}. Correct the "
                  "lists; folds.train_fraction trains on fewer samples",
                  source, fold, list_some(faults)));
}

}  // namespace

Split nnunet_split(const tasks::Samples& samples, int k) {
  std::vector<int> rows = rows_by_name(case_names(samples));
  shuffle_like_numpy(rows, 12345);
  const auto count = static_cast<int>(rows.size());
  Split split(count);
  auto next = rows.begin();
  for (int fold = 0; fold < k; ++fold) {
    for (int left = count / k + (fold < count % k ? 1 : 0); left > 0; --left) split[*next++] = fold;
  }
  return split;
}

Split read_nnunet_splits(const fs::path& file, const tasks::Samples& samples, Problems& problems) {
  const std::string source = display_path(file);
  try {
    const std::vector<ListedFold> folds = find_rows(read_folds(file, source), samples, source);
    Split split = held_out_in(folds, samples, source);
    for (int fold = 0; fold < std::ssize(folds); ++fold)
      require_complement(folds[fold], fold, split, samples, source);
    return split;
  } catch (const InputError& error) {
    problems.error(error.what());
  } catch (const std::system_error& error) {
    problems.error(error.what());
  }
  return {};
}

std::string nnunet_splits_json(const tasks::Samples& samples, const Split& split) {
  const Names names = case_names(samples);
  const std::vector<int> rows = rows_by_name(names);
  const int count = fold_count(split);
  Json folds = Json::array();
  for (int fold = 0; fold < count; ++fold) {
    Names train;
    Names val;
    for (const int row : rows) (split[row] == fold ? val : train).push_back(names[row]);
    folds.push_back({{"train", train}, {"val", val}});
  }
  return json_document(folds);
}

}  // namespace cleanfold::folds
