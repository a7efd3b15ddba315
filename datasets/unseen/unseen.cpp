#include "datasets/unseen/unseen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "datasets/copies/thumbnail.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/features/features.hpp"
#include "datasets/features/graph.hpp"
#include "datasets/layouts/derived_groups.hpp"
#include "datasets/loading/covariates.hpp"
#include "datasets/masks/masks.hpp"
#include "datasets/tables/identities.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/unseen/listing.hpp"
#include "folds/bags.hpp"
#include "folds/mixed_groups.hpp"

namespace cleanfold::datasets {
namespace {

// Segmentation uses a sliding window, so only the channels and the number of axes must match.
bool fits(const std::vector<std::int64_t>& shape, const TrainingContext& training) {
  const std::vector<std::int64_t>& own = training.inputs.shape;
  return training.settings.data.task->has_masks ? shape.size() == own.size() && shape[0] == own[0]
                                                : shape == own;
}

// If the run took its size or channels from its data, they are forced on new data only if it does not fit.
Listing list_to_fit(settings::Settings& settings, const TrainingContext& training, Problems& problems) {
  const std::vector<std::int64_t>& shape = training.inputs.shape;
  if (shape.size() < 3 || shape.size() > 4 || !settings.data.array.empty())
    return list_unseen(settings, training, problems);
  Problems as_it_is;
  Listing listing;
  try {
    listing = list_unseen(settings, training, as_it_is);
  } catch (const InputError&) {
    for (const std::string& error : as_it_is.errors()) problems.error(error);
    throw;
  }
  if (listing.source && as_it_is.errors().empty() && fits(listing.source->layout().shape, training)) {
    for (const std::string& warning : as_it_is.warnings()) problems.warn(warning);
    return listing;
  }
  settings::Settings imposed = settings;
  if (!settings.data.task->has_masks) imposed.preprocess.size.assign(shape.begin() + 1, shape.end());
  const bool pictures = shape.size() == 3 && training.inputs.files_per_sample == 1;
  if (pictures && (shape[0] == 1 || shape[0] == 3)) imposed.preprocess.channels = static_cast<int>(shape[0]);
  if (listing.source && listing.source->layout().shape.size() != shape.size()) return listing;
  settings = imposed;
  listing = list_unseen(settings, training, problems);
  if (listing.source && problems.errors().empty() && fits(listing.source->layout().shape, training)) {
    problems.warn(fmt::format(
        "{}: the samples differ from the run's in size or channels, and are brought to {}",
        listing.table->source(),
        settings.data.task->has_masks ? (shape[0] == 1 ? "grey" : "RGB") : fmt::format("{}", shape)));
  }
  return listing;
}

std::string describe_shape(const std::vector<std::int64_t>& shape, bool any_size) {
  return any_size ? count_of(shape.size() - 1, "axis", "axes") + " and " + count_of(shape[0], "channel")
                  : fmt::format("shape {}", shape);
}

void check_shape(const SampleLayout& layout, const TrainingContext& training, const std::string& source) {
  if (fits(layout.shape, training)) return;
  const bool any_size = training.settings.data.task->has_masks;
  throw InputError(fmt::format(
      "{}: expected samples with {}, as the run was trained on, found {}; give data of that kind", source,
      describe_shape(training.inputs.shape, any_size), describe_shape(layout.shape, any_size)));
}

// Runs that recorded no readers_version read these DICOM files in other units or another orientation.
void check_readers(const Listing& listing, const TrainingContext& training) {
  for (std::size_t row = 0; training.inputs.readers == 0 && row < listing.table->rows(); ++row) {
    const VolumeInfo file = listing.source->grid_of(row).value_or(VolumeInfo());
    if (!(file.radiograph && file.turned) && !file.in_suv && file.modality != "RTDOSE" &&
        file.modality != "NM")
      continue;
    throw InputError(
        fmt::format("{}: the run was trained by an earlier cleanfold, which read such DICOM files of "
                    "modality {} differently; predict with that one, or train again with --restart",
                    listing.table->source(), file.modality));
  }
}

void check_pet_units(const Listing& listing, const TrainingContext& training) {
  const std::optional<bool> in_suv = training.inputs.pet_in_suv;
  if (!in_suv || training.settings.preprocess.is_scale_free()) return;
  for (std::size_t row = 0; row < listing.table->rows(); ++row) {
    const VolumeInfo file = listing.source->grid_of(row).value_or(VolumeInfo());
    if (file.modality != "PT" || file.in_suv == *in_suv) continue;
    throw InputError(
        fmt::format("{}: the run was trained on PET {} SUV, but {} is read as {}; give it a header like "
                    "those of the run's files",
                    listing.table->source(), *in_suv ? "in" : "that is not in",
                    file.files.front().filename().string(), file.note));
  }
}

// An image's bit depth shows its units, but a scan's data type does not.
void check_units(const Dataset& data, const TrainingContext& training, const std::string& source,
                 Problems& problems) {
  const TrainedInputs& own = training.inputs;
  if (training.settings.preprocess.is_scale_free()) return;
  const double white = data.layout.full_scale;
  if (own.shape.size() == 3 && white != own.full_scale && std::min(white, own.full_scale) > 1) {
    problems.error(fmt::format(
        "{}: expected {}-bit images, as the run was trained on, found {}-bit ones, whose values have "
        "other units; save them as the run's were",
        source, white == 255 ? 16 : 8, white == 255 ? 8 : 16));
    return;
  }
  constexpr double telling_ratio = 10;
  const double span = span_of(data);
  if (span == 0 || own.span == 0 || std::max(span / own.span, own.span / span) < telling_ratio) return;
  problems.warn(
      fmt::format("{}: the values span about {:.3g}, and the run's {:.3g}; if their units differ, the "
                  "predictions mean nothing",
                  source, span, own.span));
}

// A few new values may well be extreme, so they must be far outside.
void check_ranges(const Dataset& data, const TrainedInputs& own, const std::string& source,
                  Problems& problems) {
  constexpr std::size_t few_values = 5;
  std::vector<std::vector<float>> columns = numbers_of(data);
  std::vector<std::string> outside;
  for (std::size_t i = 0; i < std::min(columns.size(), own.ranges.size()); ++i) {
    std::vector<float>& numbers = columns[i];
    if (numbers.empty()) continue;
    std::ranges::sort(numbers);
    const float median = numbers[numbers.size() / 2];
    const auto [low, high] = own.ranges[i];
    const std::size_t distinct = numbers.size() - std::ranges::unique(numbers).size();
    const float slack = distinct < few_values ? high - low : 0;
    if (median >= low - slack && median <= high + slack) continue;
    outside.push_back(fmt::format("{} is about {:g} and was {:g} to {:g}", in_quotes(data.columns()[i].name),
                                  median, low, high));
  }
  if (outside.empty()) return;
  problems.warn(fmt::format(
      "{}: values lie outside those of the run: {}; if their units differ, the predictions mean nothing",
      source, list_some(outside)));
}

// Checks only the samples that have both a label and a group.
void note_mixed_labels(InferenceData& unseen, const std::string& source) {
  const tasks::Samples& all = unseen.data.samples;
  const std::size_t width = all.targets.size() / all.size();
  tasks::Samples known{.classes = all.classes, .task = all.task, .group_rules = all.group_rules};
  for (std::size_t row = 0; row < all.groups.size(); ++row) {
    if (!unseen.labelled[row] || all.groups[row].empty()) continue;
    known.groups.push_back(all.groups[row]);
    if (!all.labels.empty()) known.labels.push_back(all.labels[row]);
    std::ranges::copy(std::span(all.targets).subspan(row * width, width), std::back_inserter(known.targets));
  }
  std::vector<std::string> notes;
  folds::note_mixed_groups(folds::find_mixed_groups(known), notes);
  for (const std::string& note : notes) unseen.data.notes.push_back(source + ": " + note);
}

InferenceData read_unseen(const fs::path& path, const TrainingContext& training, const fs::path& cache_dir,
                          Depth depth, Problems& problems) {
  settings::Settings settings = settings_for_unseen(path, training);
  Listing listing = list_to_fit(settings, training, problems);
  derive_optional_groups(listing, training.settings, problems);
  const Table& table = *listing.table;
  const Roles& roles = listing.roles;
  InferenceData unseen{.data = {.files = files_named(listing, settings), .notes = listing.notes},
                       .path = path};
  Dataset& data = unseen.data;
  data.samples = {.ids = read_ids(table, roles, problems),
                  .classes = training.samples.classes,
                  .positive = training.samples.positive,
                  .task = training.samples.task,
                  .regions = training.samples.regions,
                  .group_rules = training.samples.group_rules};
  if (roles.group) data.samples.groups = table.column(*roles.group).cells;
  data.samples.first_of_group = join_spellings(data.samples.groups);
  read_known_labels(table, roles, settings.data.missing == "ignore", unseen, problems);
  if (problems.errors().empty()) note_mixed_labels(unseen, table.source());
  if (problems.errors().empty() && settings.data.bags)
    folds::check_bags(data.samples, unseen.labelled, table.source(), problems);
  read_covariates_like(listing, training.covariates, cache_dir, depth, data, problems);
  if (!roles.features.empty())
    listing.source = open_features_like(table, roles, training.features, data, problems);
  std::vector<Edge> edges;
  if (settings.is_graph()) edges = read_edge_list(settings.data, data.samples.ids, data.notes, problems);
  if (!listing.source) return unseen;

  data.layout = listing.source->layout();
  check_shape(data.layout, training, table.source());
  check_readers(listing, training);
  check_pet_units(listing, training);
  if (settings.data.task->has_masks && listing.source->is_valid())
    read_optional_masks(listing, settings, cache_dir, depth, data, problems);
  const auto file = depth == Depth::decode
                        ? ensure_cache(*listing.source, table.rows(), table.source(), cache_dir, problems)
                        : std::nullopt;
  if (file) {
    data.cache = *file;
    const SampleCache cache(*file);
    for (std::size_t row = 0; row < cache.rows(); ++row)
      data.content_hashes.emplace_back(cache.content_hash(row));
    data.origins = origins_of(listing, settings, data.samples);
    unseen.stored_shape = copies::thumbnail_shape(copies::shapes_in(*listing.source, cache.rows()));
    if (!edges.empty()) data.edges = store_edges(edges, cache_dir);
  }
  check_units(data, training, table.source(), problems);
  check_ranges(data, training.inputs, table.source(), problems);
  return unseen;
}

}  // namespace

std::string InferenceData::hash() const {
  const tasks::Samples& samples = data.samples;
  Json parts = Json::array({data.cache.filename().string(), data.masks.filename().string(),
                            data.edges.filename().string(), data.origins, samples.ids, samples.groups,
                            samples.labels, samples.targets, labelled});
  if (!data.covariates.empty()) parts.push_back(data.covariates.cache.filename().string());
  return hash_bytes(json_line(parts));
}

std::optional<InferenceData> load_unseen(const fs::path& path, const TrainingContext& training,
                                         const fs::path& cache_dir, Depth depth, Problems& problems) {
  std::optional<InferenceData> unseen;
  const bool sound = without_errors(
      [&](Problems& own) { unseen = read_unseen(path, training, cache_dir, depth, own); }, problems);
  return sound ? unseen : std::nullopt;
}

}  // namespace cleanfold::datasets
