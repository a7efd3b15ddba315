#include <ATen/ATen.h>
#include <zip.h>

#include "base/json.hpp"
#include "base/machine.hpp"
#include "tests/datasets/fuzzing.hpp"
#include "trainers/pt2/freezing.hpp"
#include "trainers/pt2/package.hpp"
#include "trainers/pt2/rewrites.hpp"

namespace cleanfold::test {
namespace {

using Records = std::map<std::string, std::string>;

Records records_of(const fs::path& file) {
  Records records;
  const std::unique_ptr<zip, void (*)(zip*)> archive(zip_open(file.c_str(), ZIP_RDONLY, nullptr),
                                                     zip_discard);
  for (zip_stat_t entry; zip_stat_index(archive.get(), records.size(), 0, &entry) == 0;) {
    std::string& bytes = records[entry.name] = std::string(entry.size, '\0');
    zip_file* content = zip_fopen_index(archive.get(), entry.index, 0);
    zip_fread(content, bytes.data(), bytes.size());
    zip_fclose(content);
  }
  return records;
}

fs::path write_zip(const Records& records, const fs::path& file, zip_int32_t method = ZIP_CM_STORE) {
  zip* archive = zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : records) {
    zip_source* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name.c_str(), source, 0), method, 1);
  }
  zip_close(archive);
  return file;
}

// A network of most kinds of node, as the newest PyTorch exported it for a run.
fs::path example_file() {
  return source_dir() / "tests/e2e/exported/newest.pt2";
}

// All that a worker does with a file before it runs a node.
void load_package(const fs::path& file) {
  const pt2::Package package = pt2::Package::read(file);
  for (const auto& program : package.programs) {
    if (program != package.programs.front())
      pt2::freeze_layers(*program, *package.programs.front(),
                         [](const std::string& name) { return !name.empty(); });
    pt2::depends_on_strides(program->graph);
    pt2::use_own_kernels(program->graph);
    pt2::find_frozen_body(*program, *package.programs.front(), [](const std::string&) { return true; });
  }
}

void collect_parts(Json& value, std::vector<Json*>& parts) {
  parts.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) collect_parts(item, parts);
}

int fuzzing_rounds(int usual) {
  return usual * std::stoi(environment_variable("CLEANFOLD_FUZZ_FACTOR").value_or("1"));
}

TEST(Pt2, DamagedBytesAreReadOrRefused) {
  const Scratch scratch;
  fuzz(read_file(example_file()), fuzzing_rounds(150),
       [&](const std::string& bytes) { load_package(scratch.write("net.pt2", bytes)); });
}

// With the right checksums, so that the damage reaches the reader of the graphs.
TEST(Pt2, DamagedGraphsAreReadOrRefused) {
  const Scratch scratch;
  const Records original = records_of(example_file());
  std::vector<std::string> documents;
  for (const auto& [name, bytes] : original) {
    if (name.ends_with(".json")) documents.push_back(name);
  }
  const Json odd = Json::parse(R"([null, -1, 0, 7, 1e300, 9223372036854775807, "", "NaN", [], {}, true])");
  Random random(1);
  int refused = 0;
  const int rounds = fuzzing_rounds(300);
  for (int round = 0; round < rounds; ++round) {
    Records records = original;
    std::string& text = records.at(documents[random.below(documents.size())]);
    Json document = Json::parse(text);
    std::vector<Json*> parts;
    collect_parts(document, parts);
    const Json replacement =
        random.below(2) == 0 ? odd[random.below(odd.size())] : *parts[random.below(parts.size())];
    *parts[random.below(parts.size())] = replacement;
    text = document.dump();
    try {
      load_package(write_zip(records, scratch / "net.pt2"));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, rounds / 10);
  EXPECT_LT(refused, rounds);
}

TEST(Pt2, WhatIsUnknownOrTooLargeIsRefusedByName) {
  const Scratch scratch;
  const auto error_with = [&](const std::string& old_text, const std::string& new_text) {
    Records records = records_of(example_file());
    for (auto& [name, bytes] : records) {
      for (std::size_t at = 0; (at = bytes.find(old_text, at)) != std::string::npos; at += new_text.size())
        bytes.replace(at, old_text.size(), new_text);
    }
    return error_from([&] { load_package(write_zip(records, scratch / "net.pt2", ZIP_CM_DEFLATE)); });
  };
  using testing::HasSubstr;
  EXPECT_EQ(error_with("no such text", ""), "nothing was thrown");
  EXPECT_THAT(error_with("aten.conv2d", "aten.conv9d"), HasSubstr("the operator aten::conv9d"));
  EXPECT_THAT(error_with("aten.conv2d", "aten.from_file"), HasSubstr("opens a file"));
  EXPECT_THAT(error_with(R"("name":"weight")", R"("name":"wait")"), HasSubstr(R"(the argument "wait")"));
  EXPECT_THAT(error_with(R"("major":8)", R"("major":9)"), HasSubstr("the export schema 9."));
  EXPECT_THAT(error_with(R"("format":1)", R"("format":2)"), HasSubstr("a newer cleanfold"));
  EXPECT_THAT(error_with(R"("use_pickle": false)", R"("use_pickle": true)"), HasSubstr("pickled"));
  EXPECT_THAT(error_with("11}", "11000000000000}"), HasSubstr("more than this machine's"));
  EXPECT_THAT(error_with(R"({"graph_module")", std::string(200 << 20, ' ') + R"({"graph_module")"),
              HasSubstr("too many"));
  EXPECT_THAT(error_with(R"({"graph_module")", std::string(1 << 20, '[') + R"({"graph_module")"),
              HasSubstr("it is damaged"));
}

}  // namespace
}  // namespace cleanfold::test
