#pragma once

#include <string>
#include <string_view>

namespace cleanfold {

/// A PNG file of `pixels`, whose length tells their kind: a byte each is grey, or an index if there is a
/// `palette` of RGB triples; two are 16-bit grey in the machine's byte order; three are RGB.
std::string encode_png(std::size_t height, std::size_t width, std::string_view pixels,
                       std::string_view palette = {});

}  // namespace cleanfold
