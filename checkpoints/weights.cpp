#include "checkpoints/weights.hpp"

#include <ATen/ATen.h>
#include <caffe2/serialize/inline_container.h>
#include <fmt/format.h>

#include <cstring>
#include <functional>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "checkpoints/nnunet_plans.hpp"

namespace cleanfold::checkpoints {
namespace {

using Kind = Pickle::Kind;
using Node = Pickle::Node;

constexpr std::string_view remedy = "save the weights with torch.save(model.state_dict(), path)";

// The id of a storage is ("storage", its class, its key, its device, its size).
struct Storage {
  Storage(const Pickle& pickle, const Node& persistent) {
    static const std::map<std::string, at::ScalarType> types = {
        {"FloatStorage", at::kFloat},       {"DoubleStorage", at::kDouble}, {"HalfStorage", at::kHalf},
        {"BFloat16Storage", at::kBFloat16}, {"LongStorage", at::kLong},     {"IntStorage", at::kInt},
        {"ShortStorage", at::kShort},       {"CharStorage", at::kChar},     {"ByteStorage", at::kByte},
        {"BoolStorage", at::kBool}};
    const Node& id = pickle.item(persistent, 0, Kind::sequence);
    const std::string& name = pickle.item(id, 1, Kind::global).text;
    const auto known = types.find(name.substr(name.rfind('.') + 1));
    if (known == types.end())
      throw InputError(fmt::format("it holds a {}; convert the weights to float32", name));
    type = known->second;
    key = pickle.item(id, 2, Kind::text).text;
  }

  at::ScalarType type;
  std::string key;
};

at::Tensor copy_of(std::string_view bytes) {
  at::Tensor tensor = at::empty({std::ssize(bytes)}, at::kByte);
  if (!bytes.empty()) std::memcpy(tensor.mutable_data_ptr(), bytes.data(), bytes.size());
  return tensor;
}

class StateDictionary {
 public:
  using ReadStorage = std::function<std::string_view(const std::string& key)>;
  StateDictionary(const Pickle& pickle, ReadStorage read) : pickle_(pickle), read_(std::move(read)) {}

  TensorMap tensors() {
    TensorMap found;
    const Node& weights = locate();
    for (std::size_t i = 0; i < weights.entries.size(); i += 2) {
      const Node& name = pickle_[weights.entries[i]];
      const Node* arguments = tensor_arguments(pickle_[weights.entries[i + 1]]);
      if (arguments != nullptr && name.kind == Kind::text && name.text.size() <= 1024)
        found[name.text] = make_tensor(name.text, *arguments);
    }
    return found;
  }

 private:
  // A tensor's (storage, offset, sizes, strides, ...), after unwrapping parameters and tensor subclasses.
  // Null if `value` is not a tensor.
  const Node* tensor_arguments(const Node& value) const {
    const Node* call = &value;
    for (int wrappers = 0; wrappers < 3 && call->kind == Kind::call; ++wrappers) {
      const std::string& function = pickle_[call->items[0]].text;
      const Node& arguments = pickle_[call->items[1]];
      if (function == "torch._utils._rebuild_tensor_v2" || function == "torch._utils._rebuild_tensor")
        return &arguments;
      if (function.starts_with("torch._tensor._rebuild_from_type"))
        return &pickle_.item(arguments, 2, Kind::sequence);
      if (!function.starts_with("torch._utils._rebuild_parameter")) break;
      call = &pickle_.item(arguments, 0, Kind::call);
    }
    return nullptr;
  }

  bool holds_tensors(const Node& node) const {
    return std::ranges::any_of(node.entries,
                               [&](Pickle::Id id) { return tensor_arguments(pickle_[id]) != nullptr; });
  }

  const Node& locate() const {
    const Node* node = &pickle_.root();
    for (int depth = 0; depth < 4; ++depth) {
      std::map<std::string, const Node*> inner;
      for (std::size_t i = 0; i < std::min<std::size_t>(node->entries.size(), 2000); i += 2) {
        const Node& value = pickle_[node->entries[i + 1]];
        if (!value.entries.empty()) inner[pickle_[node->entries[i]].text.substr(0, 100)] = &value;
      }
      constexpr std::array usual = {"state_dict", "model_state_dict", "model", "network_weights",
                                    "net",        "model_state",      "module"};
      // A key such as "model" may hold the model's settings instead of its weights.
      const auto leads_to_tensors = [&](const char* key) {
        if (!inner.contains(key)) return false;
        const std::vector<Pickle::Id>& entries = inner.at(key)->entries;
        return holds_tensors(*inner.at(key)) ||
               std::any_of(entries.begin(),
                           entries.begin() + std::min<std::ptrdiff_t>(std::ssize(entries), 200),
                           [&](Pickle::Id id) { return holds_tensors(pickle_[id]); });
      };
      if (const auto* key = std::ranges::find_if(usual, leads_to_tensors); key != usual.end()) {
        node = inner.at(*key);
        continue;
      }
      std::erase_if(inner, [&](const auto& entry) { return !holds_tensors(*entry.second); });
      if (inner.size() == 1 &&
          (!holds_tensors(*node) || inner.begin()->second->entries.size() > node->entries.size())) {
        return *inner.begin()->second;
      }
      if (holds_tensors(*node)) return *node;
      std::vector<std::string> keys;
      for (const auto& entry : inner) keys.push_back('"' + entry.first + '"');
      if (!keys.empty())
        throw InputError(
            fmt::format("it has weights under each of {}; to choose, {}", list_some(keys), remedy));
      break;
    }
    throw InputError(fmt::format(
        "it holds no dictionary of tensors (a whole pickled model is code, and is not run); {}", remedy));
  }

  at::Tensor make_tensor(const std::string& name, const Node& arguments) {
    const Storage storage(pickle_, pickle_.item(arguments, 0, Kind::persistent));
    at::Tensor& bytes = storages_[storage.key];
    if (!bytes.defined()) bytes = copy_of(read_(storage.key));
    const auto numbers = [&](std::size_t index) {
      const Node& list = pickle_.item(arguments, index, Kind::sequence);
      std::vector<std::int64_t> values;
      while (values.size() < std::min<std::size_t>(list.items.size(), 32))
        values.push_back(pickle_.item(list, values.size(), Kind::integer).number);
      return values;
    };
    const std::vector<std::int64_t> sizes = numbers(2);
    const std::vector<std::int64_t> strides = numbers(3);
    const std::int64_t offset = pickle_.item(arguments, 1, Kind::integer).number;

    // Bounds are checked in floating point, so that false sizes cannot overflow.
    const auto available =
        static_cast<double>(bytes.numel()) / static_cast<double>(at::elementSize(storage.type));
    double count = 1;
    auto last = static_cast<double>(offset);
    bool sound = sizes.size() == strides.size() && offset >= 0;
    for (std::size_t i = 0; sound && i < sizes.size(); ++i) {
      sound = sizes[i] >= 0 && strides[i] >= 0;
      count *= static_cast<double>(sizes[i]);
      last += (static_cast<double>(sizes[i]) - 1) * static_cast<double>(strides[i]);
    }
    if (!sound || (count > 0 && last >= available) || count > std::max(available, 1e6)) {
      throw InputError(fmt::format("damaged: tensor \"{}\" does not fit its {} bytes; fetch it again", name,
                                   bytes.numel()));
    }
    return count == 0 ? at::empty(sizes, storage.type)
                      : bytes.view(storage.type).as_strided(sizes, strides, offset);
  }

  const Pickle& pickle_;
  ReadStorage read_;
  std::map<std::string, at::Tensor> storages_;  // tensors may share a storage
};

TensorFile read_zip(const fs::path& file) {
  caffe2::serialize::PyTorchStreamReader archive(file.string());
  if (archive.hasRecord("constants.pkl"))
    throw InputError("it is a TorchScript model, which belongs in model.file");
  at::DataPtr held;
  const auto record = [&](const std::string& name) {
    // Guards against a zip bomb: torch.save does not compress, and weights hardly shrink if zipped again.
    if (archive.getRecordSize(name) / 100 > fs::file_size(file))
      throw InputError(fmt::format("damaged: {} claims an absurd size; fetch it again", name));
    std::size_t size = 0;
    std::tie(held, size) = archive.getRecord(name);
    return std::string_view(static_cast<const char*>(held.get()), size);
  };
  if (archive.hasRecord("byteorder") && record("byteorder") == "big") {
    throw InputError("it was saved on a big-endian machine; load it in PyTorch here and save it again");
  }
  std::string_view bytes = record("data.pkl");
  const Pickle pickle = Pickle::take(bytes);
  TensorFile content{
      StateDictionary(pickle, [&](const std::string& key) { return record("data/" + key); }).tensors()};
  if (const auto plans = nnunet_plans_in(pickle)) content.metadata[nnunet_key] = json_line(*plans);
  return content;
}

// The legacy format is five pickles (magic number, version, system info, the object, the storage keys),
// followed by each storage's element count and data.
TensorMap read_legacy(std::string_view bytes) {
  for (int i = 0; i < 3; ++i) Pickle::take(bytes);
  const Pickle pickle = Pickle::take(bytes);
  const Pickle keys = Pickle::take(bytes);
  std::map<std::string, std::size_t> widths;
  for (const Node& node : pickle.nodes()) {
    if (node.kind != Kind::persistent ||
        pickle.item(pickle.item(node, 0, Kind::sequence), 0, Kind::text).text != "storage")
      continue;
    const Storage storage(pickle, node);
    widths[storage.key] = at::elementSize(storage.type);
  }
  std::map<std::string, std::string_view> storages;
  for (const Pickle::Id id : keys.root().items) {
    const auto width = widths.find(keys[id].text);
    std::uint64_t count = 0;
    if (bytes.size() >= 8) std::memcpy(&count, bytes.data(), 8);
    if (bytes.size() < 8 || width == widths.end() || count > (bytes.size() - 8) / width->second) {
      throw InputError(
          fmt::format("truncated or damaged {} bytes before its end; fetch it again", bytes.size()));
    }
    storages[width->first] = bytes.substr(8, count * width->second);
    bytes.remove_prefix(8 + count * width->second);
  }
  return StateDictionary(pickle, [&](const std::string& key) { return storages[key]; }).tensors();
}

}  // namespace

TensorFile read_weights(const fs::path& file) {
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  if (bytes.size() > 8 && bytes[8] == '{') return map_safetensors(file);
  try {
    if (bytes.starts_with("PK")) return read_zip(file);
    if (bytes.substr(0, 32).find("\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") != std::string_view::npos)
      return {read_legacy(bytes)};
    throw InputError(
        bytes.size() > 262 && bytes.substr(257, 5) == "ustar"
            ? "it is a tar archive, as PyTorch wrote until 2017; load it in PyTorch and save it again"
            : fmt::format("neither a safetensors file nor one that torch.save wrote; {}", remedy));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", display_path(file), error.what()));
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    throw InputError(fmt::format("{}: truncated or damaged ({}); fetch it again", display_path(file),
                                 what.substr(0, std::min(what.find(". "), what.find('\n')))));
  }
}

}  // namespace cleanfold::checkpoints
