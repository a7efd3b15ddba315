#pragma once

#include <fmt/format.h>

#include "datasets/dataset.hpp"
#include "datasets/loading/load.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

inline fs::path reference(const std::string& name) {
  return test::reference_dir("datasets") / name;
}

/// Loads data with `settings`, into a cache of its own.
class Loading : public testing::Test {
 protected:
  /// Throws the errors, one a line.
  Dataset load(const fs::path& path, Depth depth = Depth::decode) {
    settings.data.path = path;
    problems = {};
    auto dataset = load_dataset(settings, scratch / "cache", depth, problems);
    EXPECT_EQ(dataset.has_value(), problems.errors().empty());
    problems.throw_if_errors();
    return std::move(*dataset);
  }
  std::string errors(const fs::path& path) {
    return test::error_from([&] { load(path); });
  }
  fs::path csv(std::string_view text) const { return scratch.write("t.csv", text); }
  void copy(const std::string& from, const fs::path& to) const {
    scratch.write(to, read_file(reference(from)));
  }

  static std::vector<float> values(const Dataset& dataset) {
    const SampleCache cache(dataset.cache);
    const std::size_t size = cache.layout().elements();
    std::vector<float> all(cache.rows() * size);
    for (std::size_t row = 0; row < cache.rows(); ++row) cache.read_row(row, &all[row * size]);
    return all;
  }

  test::Scratch scratch;
  Settings settings = default_settings();
  Problems problems;
};

}  // namespace cleanfold::test
