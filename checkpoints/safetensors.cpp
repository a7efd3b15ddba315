#include "checkpoints/safetensors.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/problems.hpp"

namespace cleanfold::checkpoints {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::uint64_t max_header_bytes = 100'000'000;  // the format's own limit
constexpr std::size_t block_bytes = 1 << 18;             // small enough to hash and write from the CPU cache

using TypeName = std::pair<at::ScalarType, std::string_view>;
constexpr std::array<TypeName, 10> type_names = {{{at::kFloat, "F32"},
                                                  {at::kDouble, "F64"},
                                                  {at::kHalf, "F16"},
                                                  {at::kBFloat16, "BF16"},
                                                  {at::kLong, "I64"},
                                                  {at::kInt, "I32"},
                                                  {at::kShort, "I16"},
                                                  {at::kChar, "I8"},
                                                  {at::kByte, "U8"},
                                                  {at::kBool, "BOOL"}}};

std::string_view bytes_of(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

void in_blocks(std::string_view bytes, std::size_t size, const std::function<void(std::string_view)>& visit) {
  for (std::size_t first = 0; first < bytes.size(); first += size) visit(bytes.substr(first, size));
}

// Converts channels-last filters to contiguous order. Filters are most of a checkpoint, and LibTorch's
// generic copy is slow on their short last axes.
void in_file_order(const at::Tensor& filters, const std::function<void(std::string_view)>& visit) {
  const std::int64_t channels = filters.size(1);
  const std::int64_t size = filters.numel() / filters.size(0);
  const std::int64_t positions = size / channels;
  const auto* in = filters.const_data_ptr<float>();
  std::vector<float> block(std::max<std::size_t>(block_bytes / sizeof(float) / size, 1) * size);
  for (std::int64_t left = filters.numel(); left > 0; left -= std::ssize(block)) {
    block.resize(std::min(left, std::ssize(block)));
    for (float* out = block.data(); out != block.data() + block.size(); out += size) {
      for (std::int64_t position = 0; position < positions; ++position) {
#pragma GCC unroll 4
        for (std::int64_t channel = 0; channel < channels; ++channel)
          out[channel * positions + position] = *in++;
      }
    }
    visit({reinterpret_cast<const char*>(block.data()), block.size() * sizeof(float)});
  }
}

// Copies the tensor if `mapping` is null.
at::Tensor read_tensor(const std::string& name, const Json& entry, std::string_view data,
                       std::size_t data_start, const std::shared_ptr<const MappedFile>& mapping) {
  const auto type = std::ranges::find(type_names, entry.at("dtype").get<std::string>(), &TypeName::second);
  if (type == type_names.end()) {
    throw InputError(
        fmt::format("tensor \"{}\" has the type {}; save it as F32", name, entry.at("dtype").dump()));
  }
  const auto shape = entry.at("shape").get<std::vector<std::int64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (begin > end || end > data.size()) {
    throw InputError(
        fmt::format("truncated: tensor \"{}\" ends at byte {}, the file at byte {}; fetch it again", name,
                    data_start + end, data_start + data.size()));
  }
  std::uint64_t size = at::elementSize(type->first);
  bool absurd = shape.size() > 32;
  for (const std::int64_t extent : shape)
    absurd |= extent < 0 || extent > INT32_MAX || __builtin_mul_overflow(size, extent, &size);
  if (absurd || size != end - begin) {
    throw InputError(
        fmt::format("damaged: the {} bytes of tensor \"{}\" at byte {} do not fit its shape; fetch it again",
                    end - begin, name, data_start + begin));
  }
  if (mapping && size > 0 && (data_start + begin) % at::elementSize(type->first) == 0) {
    const std::string_view bytes = data.substr(begin, size);
    return at::from_blob(
        const_cast<char*>(bytes.data()), shape, [mapping, bytes](void*) { release_pages(bytes); },
        type->first);
  }
  at::Tensor tensor = at::empty(shape, type->first);
  if (size > 0) std::memcpy(tensor.mutable_data_ptr(), data.data() + begin, size);
  return tensor;
}

TensorFile parse(std::string_view bytes, const std::shared_ptr<const MappedFile>& mapping) {
  std::uint64_t header_size = 0;
  if (bytes.size() <= 8 || bytes[8] != '{') {
    throw InputError("not a safetensors file");
  }
  std::memcpy(&header_size, bytes.data(), 8);
  if (header_size > max_header_bytes || header_size > bytes.size() - 8) {
    throw InputError(
        fmt::format("truncated: its header claims {} bytes, the file ends at byte {}; fetch it again",
                    header_size, bytes.size()));
  }
  TensorFile content;
  const Json header = parse_json(bytes.substr(8, header_size), "its header");
  std::size_t total = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) entry.get_to(content.metadata);
      continue;
    }
    total += (content.tensors[name] =
                  read_tensor(name, entry, bytes.substr(8 + header_size), 8 + header_size, mapping))
                 .nbytes();
    if (total > bytes.size()) throw InputError("damaged: its tensors overlap; fetch it again");
  }
  return content;
}

TensorFile open(const fs::path& file, bool copy) {
  const auto mapping = std::make_shared<const MappedFile>(file);
  try {
    return parse(mapping->bytes(), copy ? nullptr : mapping);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", display_path(file), error.what()));
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("{}: damaged header ({}); fetch it again", display_path(file), error.what()));
  }
}

}  // namespace

TensorFile read_safetensors(const fs::path& file) {
  return open(file, /*copy=*/true);
}

TensorFile map_safetensors(const fs::path& file) {
  return open(file, /*copy=*/false);
}

EncodedTensors::EncodedTensors(const TensorFile& content) {
  // Widest type first, so that every tensor is aligned for readers that map the file.
  std::vector<std::pair<std::string, at::Tensor>> entries(content.tensors.begin(), content.tensors.end());
  std::ranges::stable_sort(entries, std::greater(),
                           [](const auto& entry) { return entry.second.element_size(); });

  Json header = Json::object();
  if (!content.metadata.empty()) header["__metadata__"] = content.metadata;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : entries) {
    const auto type = std::ranges::find(type_names, tensor.scalar_type(), &TypeName::first);
    if (type == type_names.end()) {
      throw InputError(
          fmt::format("tensor \"{}\" has the type {}, which cannot be saved; use a real or integer type",
                      name, at::toString(tensor.scalar_type())));
    }
    const at::Tensor& plain = tensors_.emplace_back(tensor.detach());
    header[name] = {{"dtype", type->second},
                    {"shape", plain.sizes().vec()},
                    {"data_offsets", {offset, offset + plain.nbytes()}}};
    offset += plain.nbytes();
  }
  std::string text = json_line(header);
  text.append(-text.size() % 8, ' ');
  const std::uint64_t size = text.size();
  header_ = std::string(reinterpret_cast<const char*>(&size), sizeof size) + text;
}

void EncodedTensors::each_block(const std::function<void(std::string_view)>& visit) const {
  visit(header_);
  for (const at::Tensor& tensor : tensors_) {
    if (tensor.is_cpu() && tensor.scalar_type() == at::kFloat && !tensor.is_contiguous() &&
        (tensor.is_contiguous(at::MemoryFormat::ChannelsLast) ||
         tensor.is_contiguous(at::MemoryFormat::ChannelsLast3d))) {
      in_file_order(tensor, visit);
    } else {
      const at::Tensor plain = tensor.contiguous().cpu();
      in_blocks(bytes_of(plain), block_bytes, visit);
    }
  }
}

std::string EncodedTensors::hash() const {
  Hasher hasher;
  each_block([&](std::string_view block) { hasher.add(block); });
  return hasher.hex();
}

void EncodedTensors::write(const fs::path& file, const fs::path& staging, Durability durability,
                           Hasher* hasher) const {
  AtomicFile out(file, staging);
  each_block([&](std::string_view block) {
    if (hasher != nullptr) hasher->add(block);
    out.write(block);
  });
  out.publish(durability);
}

}  // namespace cleanfold::checkpoints
