#include "base/files.hpp"

#include <fcntl.h>

#include <cmath>
#include <future>

#include "base/hash.hpp"
#include "base/json.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

auto entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST(AtomicFile, ReplacesItsTargetOnlyWhenPublished) {
  const Scratch scratch;
  const fs::path target = scratch.write("file", "old");
  AtomicFile file(target);
  file.write("ne");
  file.write("x");
  file.write_at(2, "wer");
  EXPECT_EQ(read_file(target), "old");
  file.publish();
  EXPECT_EQ(read_file(target), "newer");
  EXPECT_EQ(entries_in(scratch.path()), 1);
}

TEST(AtomicFile, LeavesNothingWhenAbandoned) {
  const Scratch scratch;
  AtomicFile(scratch / "file").write("half");
  EXPECT_EQ(entries_in(scratch.path()), 0);
}

TEST(AtomicFile, HasNoNameThatAKillCouldLeave) {
  const Scratch scratch;
  CLEANFOLD_NEEDS(Descriptor(::open(scratch.path().c_str(), O_WRONLY | O_TMPFILE, 0600)),
                  "needs a file system with O_TMPFILE");
  AtomicFile file(scratch / "file");
  file.write("half");
  EXPECT_EQ(entries_in(scratch.path()), 0);
}

TEST(AtomicFile, IsNeverSeenHalfWritten) {
  const Scratch scratch;
  const std::string a(100'000, 'a');
  const std::string b(50'000, 'b');
  const fs::path target = scratch.write("file", a);
  auto writer = std::async(std::launch::async, [&] {
    for (int i = 0; i < 100; ++i) write_atomically(target, i % 2 == 0 ? b : a, Durability::unsynced);
  });
  for (int i = 0; i < 300; ++i) {
    const std::string seen = read_file(target);
    ASSERT_TRUE(seen == a || seen == b);
  }
  writer.get();
}

TEST(AtomicFile, TakesTheLongestNameThatAFileMayHave) {
  const Scratch scratch;
  EXPECT_EQ(read_file(scratch.write(std::string(255, 'n'), "bytes")), "bytes");
}

TEST(Files, FailuresNameTheFile) {
  const Scratch scratch;
  EXPECT_THAT(error_from([&] { read_file(scratch / "absent.txt"); }), HasSubstr("absent.txt"));
  EXPECT_THAT(error_from([&] { write_atomically(scratch / "no/folder.txt", ""); }),
              HasSubstr("no/folder.txt"));
  scratch.write("scans/p17.nii.gz", "");
  EXPECT_EQ(no_such_file(scratch / "scans/p17.nii", "scans/p17.nii"),
            R"(no file "scans/p17.nii" (did you mean "scans/p17.nii.gz"?))");
}

TEST(MappedFile, KeepsItsBytesWhenTheFileIsReplaced) {
  const Scratch scratch;
  const MappedFile mapped(scratch.write("file", "first"));
  EXPECT_EQ(MappedFile(scratch.write("file", "")).bytes(), "");
  EXPECT_EQ(mapped.bytes(), "first");
}

TEST(Hash, IsXxh3AndKeepsFieldsApart) {
  const Scratch scratch;
  EXPECT_EQ(hash_bytes(""), "99aa06d3014798d86001c324468d497f");
  EXPECT_EQ(hash_file(scratch.write("file", "abc")), Hasher().add("a").add("bc").hex());
  EXPECT_NE(Hasher().add_field("ab").add_field("c").hex(), Hasher().add_field("a").add_field("bc").hex());
}

TEST(Json, KeepsOrderAndWritesNanAsNull) {
  EXPECT_EQ(json_line({{"z", NAN}, {"a", "\xff"}}), "{\"z\":null,\"a\":\"\xef\xbf\xbd\"}");
  EXPECT_TRUE(std::isnan(number_or_nan(nullptr)));
}

TEST(Hash, OfAFileIsThatOfItsBytesWhateverItsSize) {
  const Scratch scratch;
  for (const std::size_t size : {0, 1 << 22, (1 << 22) + 1, 9'000'001}) {
    std::string bytes(size, '\0');
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
    EXPECT_EQ(hash_file(scratch.write("file", bytes)), hash_bytes(bytes)) << size;
  }
}

TEST(Json, TellsAnAbsentFileFromABrokenOne) {
  const Scratch scratch;
  EXPECT_FALSE(read_json_if_present(scratch / "absent.json").has_value());
  EXPECT_THAT(error_from([&] { read_json_if_present(scratch.write("cut.json", "{\"a\":")); }),
              HasSubstr("cut.json: not valid JSON"));
  EXPECT_THAT(error_from([] { parse_json(std::string(100'000, '['), "deep"); }), HasSubstr("deeper than 64"));
}

}  // namespace
}  // namespace cleanfold::test
