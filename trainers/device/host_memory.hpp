#pragma once

#include <cstdint>

namespace cleanfold::trainers {

/// From now on, CPU tensors reuse the memory of freed tensors. A step with the same allocations as an earlier
/// step then requests no memory from the operating system and causes no page faults.
void keep_freed_memory();
/// Gives the pages that are free now back, before a phase whose allocations will not fit into them.
void return_freed_memory();
/// The bytes of CPU tensors that this thread has allocated since then, minus those that it has freed.
std::int64_t tensor_bytes_in_use();

}  // namespace cleanfold::trainers
