#include "trainers/device/process_group.hpp"

#include <ATen/ATen.h>

#include "base/machine.hpp"
#include "trainers/device/gpu.hpp"

namespace cleanfold::trainers {
namespace {

// The leader adds in the members' order, so the rounding is the same on every run.
class RelayProcessGroup final : public ProcessGroup {
 public:
  RelayProcessGroup(Link& link, int member, int size) : ProcessGroup(member, size, size > 1), link_(link) {}

  void all_reduce(const at::Tensor& values) override {
    const std::string_view bytes(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
    if (!leads()) {
      link_.send_to(0, bytes);
      values.copy_(receive(0, values));
      return;
    }
    for (int other = 1; other < size(); ++other) values.add_(receive(other, values));
    for (int other = 1; other < size(); ++other) link_.send_to(other, bytes);
  }

 private:
  at::Tensor receive(int member, const at::Tensor& like) {
    const std::string bytes = link_.receive_from(member);
    TORCH_CHECK(bytes.size() == like.nbytes(), "member ", member, " of the fold is out of step");
    at::Tensor values = at::empty(like.sizes(), like.options());
    std::memcpy(values.mutable_data_ptr(), bytes.data(), bytes.size());
    return values;
  }

  Link& link_;
};

}  // namespace

int ProcessGroup::broadcast(int value) {
  if (size_ == 1) return value;
  const at::Tensor shared = at::full({1}, leads() ? value : 0, at::kFloat);
  all_reduce(shared);
  return shared.item<int>();
}

std::unique_ptr<ProcessGroup> make_process_group(Link& link, int member, int size, c10::Device device) {
  if (device.is_cuda() && (size > 1 || environment_variable("CLEANFOLD_FORCE_NCCL")))
    return gpu::nccl_process_group(link, member, size, device);
  return std::make_unique<RelayProcessGroup>(link, member, size);
}

}  // namespace cleanfold::trainers
