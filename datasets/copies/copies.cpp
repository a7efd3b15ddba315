#include "datasets/copies/copies.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/disjoint_sets.hpp"
#include "base/parallel.hpp"
#include "datasets/copies/mismatch.hpp"
#include "datasets/copies/neighbours.hpp"
#include "datasets/copies/spectrum.hpp"

namespace cleanfold::datasets {
namespace copies {
namespace {

constexpr std::size_t neighbour_count = 64;
constexpr int most_misses = 6;    // an image's search ends after this many neighbours that are no copy
constexpr int largest_set = 100;  // most distinct images in a set; ends chains of similar images
// Skip a pair whose spectral distance exceeds this fraction of the distance to the image's last neighbour.
constexpr float most_distance = 0.6F;

// Two images are copies if their mismatch is below `rounding`, or below both of these limits:
// - `max_mismatch` * m^2, where m is the image's mismatch with similar images that are no copies. So data
//   whose images are all alike, such as digits, needs a far closer match.
// - `max_mismatch` * min(1, pixels / `enough_pixels`), as small images agree by chance more easily. At a
//   reduced resolution this limit is `max_reduced_mismatch`.
constexpr float max_mismatch = 0.15F;
constexpr float max_reduced_mismatch = 0.015F;
constexpr float enough_pixels = 28 * 28;
constexpr float rounding = 0.0005F;

class Matcher {
 public:
  Matcher(const std::vector<const Thumbnail*>& thumbnails, const Shape& shape)
      : thumbnails_(thumbnails),
        spectra_(spectra_of(thumbnails, shape)),
        neighbours_(nearest_neighbours(spectra_, neighbour_count)) {}

  const std::vector<int>& neighbours(int image) const { return neighbours_[image]; }

  /// Whether the spectra are close enough for a copy.
  bool is_near(int image, int other) const {
    const auto distance = [&](int to) { return 1 - dot(spectra_[image], spectra_[to]); };
    return distance(other) <= most_distance * distance(neighbours_[image].back()) + rounding;
  }

  /// If either image is smooth, the comparison is repeated at lower resolutions.
  bool is_copy(int image, int other) const {
    if (!is_near(image, other)) return false;
    if (thumbnails_[image]->is_sparse() || thumbnails_[other]->is_sparse()) return false;
    Grid a = thumbnails_[image]->grid();
    Grid b = thumbnails_[other]->grid();
    const float pixels = static_cast<float>(a.values.size());
    for (float limit = max_mismatch * std::min(1.0F, pixels / enough_pixels);; limit = max_reduced_mismatch) {
      const float found = mismatch(a, b);
      if (found < rounding || (found < limit && stands_out(found, image, a))) return true;
      const int longest = std::ranges::max(a.shape);
      if (found == 1 || longest < 24 || !(is_smooth(a) || is_smooth(b))) return false;
      Shape smaller = a.shape;
      for (int& length : smaller) length = std::min(length, std::max(16, longest / 2));
      a = resize(std::move(a), smaller);
      b = resize(std::move(b), smaller);
    }
  }

 private:
  // Whether `found` is far below the image's mismatch with similar images. The last eighth of its neighbours
  // serves as those: they are near, but too far down the list to be copies. A small data set uses earlier
  // neighbours, from rank max(5, images / 5): a fifth of all images is a class, not a set of copies.
  bool stands_out(float found, int image, const Grid& grid) const {
    const std::span near(neighbours_[image]);
    const std::size_t count = (near.size() + 7) / 8;
    const std::size_t first = std::min(near.size() - count, std::max<std::size_t>(thumbnails_.size() / 5, 5));
    return std::ranges::all_of(near.subspan(first, count), [&](int look_alike) {
      const float usual = mismatch(grid, resize(thumbnails_[look_alike]->grid(), grid.shape));
      return found < max_mismatch * usual * usual;
    });
  }

  std::vector<const Thumbnail*> thumbnails_;
  std::vector<UnitVector> spectra_;
  std::vector<std::vector<int>> neighbours_;
};

// In each round every image tries its next neighbour. Sets grow only between rounds, so that the result does
// not depend on the threads. An image before `first_new` searches only if a new one is near it.
std::vector<int> near_copies(const std::vector<const Thumbnail*>& thumbnails, const Shape& shape,
                             int first_new) {
  const Matcher matcher(thumbnails, shape);
  std::vector<int> searching;
  for (int image = 0; image < std::ssize(thumbnails); ++image) {
    const auto is_new_and_near = [&](int other) {
      return other >= first_new && matcher.is_near(image, other);
    };
    if (image >= first_new || std::ranges::any_of(matcher.neighbours(image), is_new_and_near))
      searching.push_back(image);
  }
  DisjointSets sets(thumbnails.size());
  const auto may_join = [&](int a, int b) {
    return sets.find(a) != sets.find(b) && sets.size_of(a) + sets.size_of(b) <= largest_set;
  };
  struct Trial {
    int image, other;
    bool is_copy = false;
  };
  std::vector<int> misses(thumbnails.size());
  for (std::size_t rank = 0; rank < matcher.neighbours(0).size(); ++rank) {
    std::vector<Trial> trials;
    for (const int image : searching) {
      const int other = matcher.neighbours(image)[rank];
      if (misses[image] < most_misses && may_join(image, other)) trials.push_back({image, other});
    }
    parallel_for(trials.size(), [&](std::size_t i) {
      trials[i].is_copy = matcher.is_copy(trials[i].image, trials[i].other);
    });
    for (const auto [image, other, is_copy] : trials) {
      if (!is_copy) ++misses[image];
      if (is_copy && may_join(image, other)) sets.join(image, other);
    }
  }
  return sets.firsts();
}

}  // namespace
}  // namespace copies

std::vector<int> find_copies(const std::vector<std::string>& hashes, const copies::ThumbnailStore& store,
                             int first_new) {
  DisjointSets sets(hashes.size());
  std::vector<int> distinct;
  std::vector<const copies::Thumbnail*> thumbnails;
  std::unordered_map<std::string_view, int> first_with;
  for (int row = 0; row < std::ssize(hashes); ++row) {
    const copies::Thumbnail* thumbnail = store.find(hashes[row]);
    if (thumbnail == nullptr) continue;
    const auto [first, is_first] = first_with.try_emplace(hashes[row], row);
    sets.join(first->second, row);
    if (!is_first) continue;
    distinct.push_back(row);
    thumbnails.push_back(thumbnail);
  }
  constexpr int fewest_pixels = 64;
  const auto old = static_cast<int>(std::ranges::lower_bound(distinct, first_new) - distinct.begin());
  if (distinct.size() > 1 && old < std::ssize(distinct) &&
      copies::volume_of(store.shape()) >= fewest_pixels) {
    const std::vector<int> firsts = copies::near_copies(thumbnails, store.shape(), old);
    for (std::size_t i = 0; i < firsts.size(); ++i) sets.join(distinct[i], distinct[firsts[i]]);
  }
  return sets.firsts();
}

std::vector<int> find_copies(const SampleCache& cache) {
  if (!has_images(cache.layout().shape)) return {};
  copies::ThumbnailStore store(copies::thumbnail_shape(copies::shapes_in(cache)));
  store.add(cache);
  std::vector<std::string> hashes(cache.rows());
  for (std::size_t row = 0; row < hashes.size(); ++row) hashes[row] = cache.content_hash(row);
  return find_copies(hashes, store, 0);
}

}  // namespace cleanfold::datasets
