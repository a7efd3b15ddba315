#pragma once

#include "base/json.hpp"
#include "datasets/formats/array.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {

/// Loads what tests/reference/volumes.py wrote.
class Scans : public Loading {
 protected:
  Scans() { settings.data.input = "path"; }

  static fs::path scan(const std::string& name) { return reference("volumes") / name; }

  /// Lists the files, or one file twice, under two labels.
  fs::path manifest(std::vector<fs::path> paths) {
    if (paths.size() == 1) paths.push_back(paths[0]);
    std::string text = "id,path,label\n";
    for (std::size_t i = 0; i < paths.size(); ++i)
      text += fmt::format("{},{},{}\n", i, paths[i].string(), i % 2);
    settings.data.id = "id";
    return csv(text);
  }

  std::string refusal(const fs::path& path, Depth depth = Depth::headers) {
    return test::error_from([&] { load(manifest({path}), depth); });
  }

  fs::path copy_scan(const std::string& name, const fs::path& to) const {
    fs::create_directories((scratch / to).parent_path());
    fs::copy(scan(name), scratch / to);
    return scratch / to;
  }

  fs::path edited(const std::string& name, std::string_view from, std::string_view to) const {
    std::string bytes = read_file(scan(name));
    return scratch.write("edited", bytes.replace(bytes.find(from), from.size(), to));
  }

  void expect_cases(const std::string& kind, std::size_t count) {
    const Json cases = read_json(scan("cases.json")).at(kind);
    ASSERT_EQ(cases.size(), count);
    for (const Json& one : cases) {
      SCOPED_TRACE(one.dump());
      EXPECT_EQ(test::error_from([&] { expect_case(one); }), "nothing was thrown");
    }
  }

 private:
  void expect_case(const Json& one) {
    settings.preprocess.spacing = one.value("spacing", std::vector<double>());
    settings.preprocess.window.all = one.value("window", std::vector<double>());
    settings.preprocess.size = one.value("size", std::vector<int>());
    settings.preprocess.fit = one.value("fit", "auto");
    const fs::path file = one["file"].get<std::string>();
    if (const int nans = one.value("nans", 0); nans > 0) {
      EXPECT_THAT(refusal(file, Depth::decode), HasSubstr(fmt::format("found {} NaN", nans)));
      return;
    }
    const Dataset dataset = load(manifest({file}));
    const MappedFile answer(one["expected"].get<std::string>());
    const auto [header, elements] = read_npy(answer.bytes());
    ASSERT_EQ(dataset.layout.shape, std::vector<std::int64_t>(header.shape.begin(), header.shape.end()));
    constexpr std::array names{"uint8", "int16", "uint16", "float32"};
    if (one.contains("type")) {
      EXPECT_EQ(names.at(static_cast<std::size_t>(dataset.layout.type)), one["type"].get<std::string>());
    }
    const std::vector<float> found = values(dataset);
    double worst = 0;
    for (std::size_t i = 0; i < dataset.layout.elements(); ++i) {
      worst = std::max(worst, std::abs(found[i] - header.type.number(&elements[4 * i])));
    }
    EXPECT_LE(worst, one.value("tolerance", 0.0));
  }
};

}  // namespace cleanfold::test
