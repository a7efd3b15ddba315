#pragma once

#include <cstddef>
#include <functional>

namespace cleanfold {

/// Calls `work(i)` for each i below `count`, on all usable cores. The first exception ends the loop
/// and is thrown again here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace cleanfold
