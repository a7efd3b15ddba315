#pragma once

#include <span>
#include <string>
#include <vector>

#include "configs/schema/settings.hpp"
#include "datasets/formats/image.hpp"

namespace cleanfold {

enum class Fit { resize, crop_pad };

Fit fit_of(const Settings::Preprocess& preprocess);

/// The layout that holds all of these images without loss, unless `preprocess` asks for less. Without
/// preprocess.size, it has the size of the first.
SampleLayout common_layout(const std::vector<ImageInfo>& images, const Settings::Preprocess& preprocess,
                           std::vector<std::string>& notes);

/// The elements of the image in `layout`. Grey is Pillow's convert("L"), and resizing is its antialiased
/// BILINEAR within one level.
std::string preprocess_image(const Image& image, const SampleLayout& layout, Fit fit);

/// Values within the range of `type`, and whole unless it is float32, as its elements.
std::string to_elements(std::span<const float> values, ElementType type);

}  // namespace cleanfold
