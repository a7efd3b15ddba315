#include "datasets/loading/cache_helper.hpp"

#include "datasets/decoding/cache_builder.hpp"
#include "datasets/masks/mask_sources.hpp"
#include "datasets/masks/values_rule.hpp"

namespace cleanfold::datasets {

class CacheHelper::Sources {
 public:
  Sources(const settings::Settings& settings, fs::path cache_dir) : cache_dir_(std::move(cache_dir)) {
    Problems problems;
    Listing listing = list_samples(settings, problems);
    problems.throw_if_errors();
    rows_ = listing.table->rows();
    if (!listing.source) return;
    if (settings.data.task->has_masks) {
      masks_ = list_masks(listing, settings.preprocess, problems);
      problems.throw_if_errors();
      // With overlaps, only the rank that plans knows the classes.
      if (!settings.data.overlapping) open_masks(rule_for(listing, settings.data, masks_));
    }
    add(std::move(listing.source));
  }

  void help(const std::stop_token& stop) {
    if (unsettled_ && fs::exists(survey_)) {
      add(open_mask_classes(masks_, unsettled_->with_histogram(surveyed_values(survey_), masks_)));
      unsettled_.reset();
    }
    std::erase_if(open_, [&](const Stamped& one) {
      return help_with_cache(*one.source, one.stamp, rows_, cache_dir_, stop);
    });
  }

 private:
  struct Stamped {
    std::string stamp;
    std::unique_ptr<SampleSource> source;
  };

  void add(std::unique_ptr<SampleSource> source) {
    if (std::string stamp = source->stamp(); !stamp.empty())
      open_.push_back({std::move(stamp), std::move(source)});
  }

  void open_masks(const MaskValuesRule& rule) {
    if (!rule.needs_histogram(masks_)) {
      add(open_mask_classes(masks_, rule));
      return;
    }
    auto survey = open_mask_survey(masks_, rule.palette_as_colours);
    survey_ = cache_path(*survey, rows_, cache_dir_);
    unsettled_ = rule;
    add(std::move(survey));
  }

  fs::path cache_dir_;
  std::size_t rows_ = 0;
  MaskList masks_;
  std::optional<MaskValuesRule> unsettled_;  // set until the survey of the masks gives the classes
  fs::path survey_;
  std::vector<Stamped> open_;
};

CacheHelper::CacheHelper(settings::Settings settings, fs::path cache_dir)
    : settings_(std::move(settings)), cache_dir_(std::move(cache_dir)) {}

CacheHelper::CacheHelper(CacheHelper&&) noexcept = default;
CacheHelper::~CacheHelper() = default;

void CacheHelper::help(const std::stop_token& stop) {
  if (!has_unfinished_build(cache_dir_)) return;
  if (!sources_) sources_ = std::make_unique<Sources>(settings_, cache_dir_);
  sources_->help(stop);
}

}  // namespace cleanfold::datasets
