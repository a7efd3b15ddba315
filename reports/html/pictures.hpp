#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/cache/sample_cache.hpp"
#include "records/saliency_map.hpp"

namespace cleanfold::reports::html {

/// Nothing if the cache was deleted or replaced since the run.
std::optional<datasets::SampleCache> open_cache(const fs::path& file);

// These return an <img> element with an embedded PNG.

/// A sample at up to 128 pixels on a side: a grey or colour image, or a slice of a volume's first channel, by
/// default the middle one. Values that are not 8-bit are scaled to span black to white. Empty for other
/// shapes.
std::string thumbnail(const datasets::SampleCache& cache, std::size_t row, std::optional<int> slice = {});

/// The thumbnail of the map's sample and slice, and beside it the same in grey under the map's heat.
std::string saliency_pictures(const datasets::SampleCache& cache, const records::SaliencyMap& map);

/// A grey image with the classes of `mask` tinted and outlined, and its ignored positions hatched.
std::string overlay(const std::vector<std::uint8_t>& grey, const std::vector<std::uint8_t>& mask, int width,
                    const char* description);

/// The overlay colour of a foreground class, as "#rrggbb".
std::string class_colour(int class_number);

}  // namespace cleanfold::reports::html
