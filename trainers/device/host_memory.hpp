#pragma once

namespace cleanfold {

/// From now on, tensors on the CPU reuse the memory of those before them. A step that repeats an earlier one
/// then asks the kernel for nothing and meets no page fault.
void keep_freed_memory();

}  // namespace cleanfold
