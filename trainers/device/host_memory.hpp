#pragma once

namespace cleanfold::trainers {

/// From now on, CPU tensors reuse the memory of freed tensors. A step with the same allocations as an earlier
/// step then requests no memory from the operating system and causes no page faults.
void keep_freed_memory();

}  // namespace cleanfold::trainers
