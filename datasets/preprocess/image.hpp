#pragma once

#include <span>
#include <string>
#include <vector>

#include "datasets/formats/image.hpp"
#include "datasets/geometry/taps.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// For cache keys: the settings of `preprocess` that change decoded values but may not show in their layout.
std::string fingerprint_of(const settings::Settings::Preprocess& preprocess);

/// Throws InputError, with the reason alone, unless a list of windows has one for each channel.
void check_window_count(const settings::Settings::Preprocess& preprocess, std::size_t channels);

/// The layout that holds all of these images without loss, unless `preprocess` asks for less. Without
/// preprocess.size, it has the size of the first. Throws InputError, with the reason alone, at settings
/// that are for volumes.
SampleLayout common_layout(const std::vector<ImageInfo>& images,
                           const settings::Settings::Preprocess& preprocess, std::vector<std::string>& notes);

/// The preprocessed image as elements of `layout`. Grey conversion matches Pillow's convert("L"), and
/// resizing matches Pillow's antialiased BILINEAR within one grey level.
std::string preprocess_image(const Image& image, const SampleLayout& layout, Fit fit,
                             const settings::PerChannel<std::vector<double>>& windows = {});

/// Luma with the weights of ITU-R BT.601.
double grey_of(double red, double green, double blue);

/// Does nothing if the window is empty.
void clip_to_window(std::span<float> values, const std::vector<double>& window);

/// Packs `values` as elements of `type`. They must be within its range, and integers unless it is float32.
std::string to_elements(std::span<const float> values, ElementType type);

}  // namespace cleanfold::datasets
