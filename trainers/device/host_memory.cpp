#include "trainers/device/host_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <fmt/format.h>
#include <malloc.h>

#include <cstdlib>

namespace cleanfold::trainers {
namespace {

// By malloc's own sizes. Only the difference between two readings on one thread means anything.
thread_local std::int64_t bytes_in_use = 0;

// LibTorch's allocator calls posix_memalign, for which glibc searches for a block larger than the requested
// size. So a tensor does not fit the hole left by a freed tensor of the same size, and the heap grows far
// more than needed. This allocator aligns by hand, and stores malloc's pointer just before the data.
class HoleFillingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, &release, c10::kCPU};
    char* const block =
        bytes <= PTRDIFF_MAX ? static_cast<char*>(std::malloc(bytes + c10::gAlignment)) : nullptr;
    if (block == nullptr)
      throw std::runtime_error(fmt::format("can't allocate memory for a tensor of {} bytes", bytes));
    bytes_in_use += static_cast<std::int64_t>(::malloc_usable_size(block));
    char* const data = block + c10::gAlignment - reinterpret_cast<std::uintptr_t>(block) % c10::gAlignment;
    reinterpret_cast<char**>(data)[-1] = block;
    return {data, data, &release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    if (data == nullptr) return;
    char* const block = static_cast<char**>(data)[-1];
    bytes_in_use -= static_cast<std::int64_t>(::malloc_usable_size(block));
    std::free(block);
  }
};

}  // namespace

void keep_freed_memory() {
  // By default glibc gives large blocks back to the kernel.
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, -1);
  static HoleFillingAllocator allocator;
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

void return_freed_memory() {
  ::malloc_trim(0);
}

std::int64_t tensor_bytes_in_use() {
  return bytes_in_use;
}

}  // namespace cleanfold::trainers
