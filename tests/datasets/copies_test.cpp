#include "base/random.hpp"
#include "datasets/copies/neighbours.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::datasets::copies {
namespace {

TEST(Neighbours, OfManyVectorsIncludeEachOnesTwin) {
  Random random(0);
  std::vector<UnitVector> vectors;
  for (int pair = 0; pair < 2000; ++pair) {
    std::vector<float> values(64);
    for (float& value : values) value = static_cast<float>(random.uniform() - 0.5);
    vectors.push_back(unit_vector(values));
    for (float& value : values) value += static_cast<float>(0.3 * (random.uniform() - 0.5));
    vectors.push_back(unit_vector(values));
  }
  const auto neighbours = nearest_neighbours(vectors, 5);
  for (int i = 0; i < std::ssize(vectors); ++i) {
    ASSERT_EQ(neighbours[i].size(), 5);
    ASSERT_EQ(neighbours[i].front(), i ^ 1);
  }
}

}  // namespace
}  // namespace cleanfold::datasets::copies
