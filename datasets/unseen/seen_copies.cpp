#include "datasets/unseen/seen_copies.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "datasets/copies/copies.hpp"
#include "datasets/copies/in_dataset.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/unseen/listing.hpp"

namespace cleanfold::datasets {
namespace {

// Decodes into memory, so that no training image is written to where the predictions go.
class ThumbnailSink final : public SampleSink {
 public:
  // `hashes` has the key of each row's thumbnail, or "" to skip the row. Without it, the key is the hash of
  // the decoded values.
  ThumbnailSink(const SampleSource& source, copies::ThumbnailStore& store,
                std::vector<std::string> hashes = {})
      : source_(source), store_(store), hashes_(std::move(hashes)) {}

  bool wants(std::size_t row) override { return hashes_.empty() || !hashes_.at(row).empty(); }
  void reject(std::size_t, std::string) override {}

  void put(std::size_t row, std::string_view elements) override {
    const copies::SampleView sample{source_.layout().type, source_.shape_of(row), elements};
    // A source with faulty files may hand over no values.
    if (wants(row) && has_images(sample.shape) &&
        elements.size() == elements_in(sample.shape) * element_bytes(sample.type))
      store_.add(hashes_.empty() ? hash_bytes(elements) : hashes_[row], sample);
  }

 private:
  const SampleSource& source_;
  copies::ThumbnailStore& store_;
  std::vector<std::string> hashes_;
};

// Training data that is gone or damaged only limits the search.
bool can_read(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

void add_training_images(copies::ThumbnailStore& store, const settings::Settings& settings,
                         const std::vector<fs::path>& caches) {
  for (const fs::path& file : caches) {
    if (can_read([&] { store.add(SampleCache(file)); })) return;
  }
  can_read([&] {
    Problems ignored;
    const Listing listing = list_samples(settings, ignored);
    if (!listing.source) return;
    log::info("The run's cache cannot be read, so {} is decoded to look for copies of its images.",
              display_path(settings.data.path));
    ThumbnailSink sink(*listing.source, store);
    listing.source->decode(sink);
  });
}

// The sets of copies among the training samples and the new ones, as one search found them.
class CopySets {
 public:
  CopySets(const TrainingContext& training, const Dataset& data, const copies::ThumbnailStore& store)
      : first_copy_(copies_across(training.samples, training.inputs.traces.contents, data, store)),
        first_new_(static_cast<int>(training.samples.size())) {}

  int of_training(int row) const { return first_copy_.empty() ? row : first_copy_[row]; }
  int of_new(int row) const { return of_training(first_new_ + row); }

 private:
  std::vector<int> first_copy_;
  int first_new_;
};

// For each new sample that is a copy of some of the training samples `rows`, and identical to none: those
// rows.
using Originals = std::map<int, std::vector<int>>;

Originals originals_in(const CopySets& sets, const Dataset& data, const std::vector<std::string>& hashes,
                       const std::vector<int>& rows) {
  std::map<int, std::vector<int>> rows_of_set;
  std::set<std::string_view> identical;
  for (const int row : rows) {
    if (identical.insert(hashes[row]).second) rows_of_set[sets.of_training(row)].push_back(row);
  }
  Originals originals;
  for (int row = 0; row < std::ssize(data.content_hashes); ++row) {
    const auto set = rows_of_set.find(sets.of_new(row));
    if (set != rows_of_set.end() && !identical.contains(data.content_hashes[row]))
      originals[row] = set->second;
  }
  return originals;
}

settings::Settings as_thumbnails(settings::Settings settings, const copies::Shape& shape,
                                 const Dataset& data) {
  settings::Settings::Preprocess& steps = settings.preprocess;
  steps.spacing.clear();
  steps.window = {};
  steps.size.assign(shape.begin() + (data.layout.shape.size() == 4 ? 0 : 1), shape.end());
  steps.fit = "resize";
  return settings;
}

// The training's content hash for each listed row, or "" for a row that now comes from another file.
std::vector<std::string> trained_hashes(const Listing& listing, const TrainingContext& training) {
  const SampleHashes& traces = training.inputs.traces;
  std::unordered_map<std::string, std::string> hash_of_origin;
  for (std::size_t row = 0; row < traces.origins.size(); ++row)
    hash_of_origin[traces.origins[row]] = traces.contents[row];
  std::vector<std::string> hashes =
      origins_of(listing, training.settings, {.ids = std::vector<std::string>(listing.table->rows())});
  for (std::string& hash : hashes) hash = hash_of_origin[hash];
  return hashes;
}

// Padding, enlarging and windows make different images look alike. So, as within one data set, the search is
// repeated without them. A match stays if one of its images cannot be read that way.
void confirm_unprocessed(Originals& originals, const InferenceData& unseen, const TrainingContext& training) {
  const Dataset& data = unseen.data;
  Problems ignored;
  copies::Shape shape = unseen.stored_shape;
  Listing trained = list_samples(as_thumbnails(training.settings, shape, data), ignored);
  if (trained.source && trained.source->is_valid()) {
    const copies::Shape own =
        copies::thumbnail_shape(copies::shapes_in(*trained.source, trained.table->rows()));
    std::ranges::transform(shape, own, shape.begin(), std::ranges::min);
    if (shape != unseen.stored_shape)
      trained = list_samples(as_thumbnails(training.settings, shape, data), ignored);
  }
  const Listing fresh =
      list_unseen(as_thumbnails(settings_for_unseen(unseen.path, training), shape, data), training, ignored);
  if (!trained.source || !fresh.source || fresh.table->rows() != data.content_hashes.size()) return;
  copies::ThumbnailStore store(shape);
  ThumbnailSink trained_sink(*trained.source, store, trained_hashes(trained, training));
  trained.source->decode(trained_sink);
  ThumbnailSink fresh_sink(*fresh.source, store, data.content_hashes);
  fresh.source->decode(fresh_sink);

  const CopySets sets(training, data, store);
  for (auto& [copy, rows] : originals) {
    if (!store.contains(data.content_hashes[copy])) continue;
    const int set = sets.of_new(copy);
    std::erase_if(rows, [&](int row) {
      return store.contains(training.inputs.traces.contents[row]) && sets.of_training(row) != set;
    });
  }
}

}  // namespace

std::size_t add_seen_copies(SeenSamples& seen, const InferenceData& unseen, const TrainingContext& training,
                            const std::vector<fs::path>& caches, const std::vector<int>& rows) {
  const Dataset& data = unseen.data;
  const std::vector<std::string>& hashes = training.inputs.traces.contents;
  if (data.cache.empty() || !has_images(data.layout.shape) ||
      data.layout.shape.size() != training.inputs.shape.size() || hashes.size() != training.samples.size())
    return 0;
  const SampleCache cache(data.cache);
  const settings::Settings::Preprocess& steps = training.settings.preprocess;
  const bool resizes = steps.size.empty() || fit_of(steps) == Fit::resize;
  const copies::Shape processed = copies::thumbnail_shape(copies::shapes_in(cache));
  // Enlarging adds no detail, but would lift the stricter limit that keeps small images apart.
  copies::Shape shape = processed;
  for (int& length : shape)
    length = resizes ? std::min(length, std::ranges::max(unseen.stored_shape)) : length;

  copies::ThumbnailStore store(shape);
  add_training_images(store, training.settings, caches);
  const auto lost = static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](int row) { return !store.contains(hashes[row]); }));
  if (lost == rows.size()) return lost;
  store.add(cache);
  Originals originals = originals_in(CopySets(training, data, store), data, hashes, rows);
  const bool same_thumbnails =
      resizes && steps.spacing.empty() && steps.window.empty() && processed == unseen.stored_shape;
  if (!originals.empty() && !same_thumbnails)
    can_read([&] { confirm_unprocessed(originals, unseen, training); });
  for (const auto& [copy, trained] : originals) {
    if (!trained.empty()) seen.add_copy(data.content_hashes[copy], training.samples.ids[trained.front()]);
  }
  return lost;
}

}  // namespace cleanfold::datasets
