#include "trainers/pt2/archive.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <zip.h>

#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

constexpr std::size_t most_document_bytes = 128 << 20;
constexpr std::size_t most_axes = 16;
constexpr std::size_t best_compression = 1032;  // deflate's limit

zip* open_zip(const fs::path& file) {
  int code = 0;
  if (zip* archive = zip_open(file.c_str(), ZIP_RDONLY, &code)) return archive;
  throw InputError(
      "it is no .pt2 file, or was cut short. Copy it again, or write it with cleanfold.export(model, "
      "example, "
      "path)");
}

std::vector<std::int64_t> lengths_in(const Document& list) {
  std::vector<std::int64_t> lengths;
  for (const Document& item : items_of(list)) lengths.push_back(item.at("as_int"));
  if (lengths.size() > most_axes || std::ranges::any_of(lengths, [](auto length) { return length < 0; }))
    damaged("a tensor has an impossible shape");
  return lengths;
}

}  // namespace

void damaged(std::string_view reason) {
  throw InputError(fmt::format("it is damaged ({}); copy or export it again", reason.substr(0, 300)));
}

const Document::array_t& items_of(const Document& value) {
  return value.get_ref<const Document::array_t&>();
}

at::ScalarType scalar_type_of(const Document& number) {
  constexpr std::array types = {at::kByte,        at::kChar,         at::kShort,         at::kInt,
                                at::kLong,        at::kHalf,         at::kFloat,         at::kDouble,
                                at::kComplexHalf, at::kComplexFloat, at::kComplexDouble, at::kBool,
                                at::kBFloat16};
  const auto index = number.get<std::size_t>() - 1;
  if (index < types.size()) return types[index];
  throw InputError(
      fmt::format("it uses the data type number {}, which cannot be trained; export the network "
                  "in float32",
                  index + 1));
}

Archive::Archive(const fs::path& file) : zip_(open_zip(file), zip_discard), file_bytes_(fs::file_size(file)) {
  const char* first = zip_get_name(zip_.get(), 0, 0);
  root_ = first == nullptr ? "" : first;
  root_.erase(root_.find('/') + 1);
  if (has("data.pkl")) {
    throw InputError(has("constants.pkl")
                         ? "it is a TorchScript model; give it a name that ends in .pt"
                         : "it is a file of torch.save; weights alone belong in model.pretrained");
  }
  if (!has("archive_format") || !has("data/weights/model_weights_config.json")) {
    throw InputError(
        "it holds no exported network that can be read without Python. Write it with cleanfold.export(model, "
        "example, path), on PyTorch 2.10 or later");
  }
  if (has("byteorder") && read("byteorder", 16) == "big")
    throw InputError("it was written on a big-endian machine; export it again on this kind of machine");
}

bool Archive::has(const std::string& name) const {
  return zip_name_locate(zip_.get(), (root_ + name).c_str(), 0) >= 0;
}

std::string Archive::read(const std::string& name, std::size_t most_bytes) const {
  zip_stat_t entry;
  if (zip_stat(zip_.get(), (root_ + name).c_str(), 0, &entry) != 0) damaged(name + " is missing");
  const std::size_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : best_compression;
  if (entry.size > std::min(most_bytes, file_bytes_ * ratio))
    damaged(fmt::format("{} claims {} bytes, which is too many", name, entry.size));
  const std::unique_ptr<zip_file, int (*)(zip_file*)> file(zip_fopen_index(zip_.get(), entry.index, 0),
                                                           zip_fclose);
  if (!file) damaged(fmt::format("{}: {}", name, zip_strerror(zip_.get())));
  std::string bytes(entry.size, '\0');
  char beyond = 0;  // reading past the end makes libzip verify the checksum
  if (zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(file.get(), &beyond, 1) != 0)
    damaged(name + " does not have its checksum");
  return bytes;
}

Document Archive::document(const std::string& name) const {
  return Document::parse(read(name, most_document_bytes));
}

at::Tensor Archive::tensor(const std::string& folder, const Document& entry, const Document& expected) {
  if (entry.at("use_pickle")) {
    throw InputError(
        "it holds a pickled tensor subclass, such as a quantised weight; export the network with plain "
        "tensors");
  }
  const Document& meta = entry.at("tensor_meta");
  const std::string name = folder + entry.at("path_name").get<std::string>();
  const at::ScalarType type = scalar_type_of(meta.at("dtype"));
  const std::vector<std::int64_t> sizes = lengths_in(meta.at("sizes"));
  const std::vector<std::int64_t> strides = lengths_in(meta.at("strides"));
  const std::int64_t offset = meta.at("storage_offset").at("as_int");
  if (sizes != lengths_in(expected.at("sizes")) || type != scalar_type_of(expected.at("dtype")) ||
      strides.size() != sizes.size() || offset < 0)
    damaged(name + " is not the tensor that the graph expects");
  at::Tensor& tensor = tensors_[fmt::format("{} {} {} {} {}", name, toString(type), sizes, strides, offset)];
  if (tensor.defined()) return tensor;

  double count = 1;
  auto last = static_cast<double>(offset);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    count *= static_cast<double>(sizes[axis]);
    last += (static_cast<double>(sizes[axis]) - 1) * static_cast<double>(strides[axis]);
  }
  const auto width = static_cast<double>(c10::elementSize(type));
  const std::int64_t memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  tensor_bytes_ += count * width;
  if (tensor_bytes_ > static_cast<double>(memory)) {
    throw InputError(
        fmt::format("its tensors take more than this machine's {} of memory; use a smaller network",
                    format_bytes(memory)));
  }
  if (count == 0) return tensor = at::empty(sizes, type);
  // Only a storage that is not compressed may be larger than its tensors.
  const auto most_bytes =
      std::min(static_cast<double>(memory), count * width + static_cast<double>(file_bytes_));
  if (last_storage_.first != name) last_storage_ = {name, read(name, static_cast<std::size_t>(most_bytes))};
  std::string& bytes = last_storage_.second;
  if ((last + 1) * width > static_cast<double>(bytes.size())) damaged(name + " is too short for its tensor");
  char* const first = bytes.data() + offset * c10::elementSize(type);
  return tensor = at::from_blob(first, sizes, strides, type).clone(at::MemoryFormat::Contiguous);
}

}  // namespace cleanfold::trainers::pt2
