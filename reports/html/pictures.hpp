#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/cache/sample_cache.hpp"

namespace cleanfold::html {

/// Nothing if the cache was deleted or replaced since the run.
std::optional<SampleCache> open_cache(const fs::path& file);

// Each of these returns an <img> element that holds its PNG.

/// A sample at up to 128 pixels on a side: an image in grey or colour, or the middle slice of a volume's
/// first channel. All but 8-bit values are stretched from black to white. Empty for other shapes.
std::string thumbnail(const SampleCache& cache, std::size_t row);

/// A grey image with the classes of `mask` tinted and outlined, and its ignored positions hatched.
std::string overlay(const std::vector<std::uint8_t>& grey, const std::vector<std::uint8_t>& mask, int width,
                    const char* description);

/// The colour of a class above the background in such an overlay, as "#rrggbb".
std::string class_colour(int class_number);

}  // namespace cleanfold::html
