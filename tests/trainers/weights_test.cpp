#include "checkpoints/weights.hpp"

#include <ATen/ATen.h>

#include "base/problems.hpp"
#include "base/random.hpp"
#include "checkpoints/pickle.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

fs::path saved(const std::string& name) {
  return test::reference_dir("trainers") / name;
}

TEST(TorchFiles, GiveTheTensorsThatPyTorchSaved) {
  const TensorMap expected = read_safetensors(saved("expected.safetensors")).tensors;
  for (const std::string nesting : {"plain", "lightning", "twice", "unusual"}) {
    for (const char* format : {"-zip.pth", "-old.pth", "-protocol5.pth"}) {
      const TensorMap found = read_weights(saved(nesting + format)).tensors;
      ASSERT_EQ(found.size(), expected.size()) << nesting << format;
      for (const auto& [name, tensor] : expected)
        EXPECT_TRUE(found.at(name).equal(tensor)) << nesting << format << name;
    }
  }
}

TEST(TorchFiles, NeverRunTheCodeInThem) {
  EXPECT_EQ(read_weights(saved("with-call.pth")).tensors.size(), 1);
  EXPECT_FALSE(fs::exists(saved("was-called")));
}

TEST(TorchFiles, ThatHoldNoSingleSetOfWeightsAreRefusedWithTheRemedy) {
  const auto refusal = [](const char* name) { return test::error_from([&] { read_weights(saved(name)); }); };
  EXPECT_THAT(refusal("whole-model.pth"), HasSubstr("torch.save(model.state_dict(), path)"));
  EXPECT_THAT(refusal("two.pth"), HasSubstr(R"(under each of "student", "teacher")"));
  EXPECT_THAT(refusal("scripted.pt"), HasSubstr("belongs in model.file"));
  EXPECT_THAT(refusal("scaler.json"), HasSubstr("neither a safetensors file"));
}

TEST(TorchFiles, ADamagedOneIsReadOrRefusedWithAnInputError) {
  const test::Scratch folder;
  Random random(9);
  // LibTorch's zip reader takes a backtrace for each refusal, which is slow.
  for (const auto& [name, trials] : {std::pair("lightning-old.pth", 3000), {"lightning-zip.pth", 100}}) {
    const std::string whole = read_file(saved(name));
    int refused = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::string bytes = whole;
      for (int i = 0; i <= trial % 3; ++i)
        bytes[random.below(bytes.size())] = static_cast<char>(random.below(256));
      if (trial % 10 == 0) bytes.resize(random.below(bytes.size()));
      try {
        for (const auto& entry : read_weights(folder.write("a", bytes)).tensors)
          entry.second.clone();  // reads all of it
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, trials / 10) << name;
  }
}

TEST(Pickle, DeepNestingNeedsNoStackAndAFloodOfValuesIsRefused) {
  const std::string deep = "N" + std::string(200'000, '\x85') + ".";
  std::string_view bytes = deep;
  EXPECT_EQ(Pickle::take(bytes).nodes().size(), 200'001);
  const std::string flood(6'000'000, '(');
  bytes = flood;
  EXPECT_THAT(test::error_from([&] { Pickle::take(bytes); }), HasSubstr("over five million values"));
}

}  // namespace
}  // namespace cleanfold::test
