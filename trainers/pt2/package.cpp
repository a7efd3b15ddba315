#include "trainers/pt2/package.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "base/problems.hpp"
#include "trainers/pt2/graph_reader.hpp"
#include "trainers/pt2/rewrites.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

constexpr int schema_major = 8;  // a minor version only adds fields
constexpr int manifest_format = 1;
constexpr const char* manifest_name = "extra/cleanfold.json";
constexpr std::string_view export_remedy = "Write it with cleanfold.export(model, example, path)";

void check_schema(const Document& program) {
  const Document& version = program.at("schema_version");
  if (version.at("major").get<int>() == schema_major) return;
  throw InputError(
      fmt::format("it has the export schema {}.{} of PyTorch {}, and cleanfold reads schema {}; export it "
                  "with PyTorch 2.10, "
                  "or use a newer cleanfold",
                  version.at("major").get<int>(), version.value("minor", 0),
                  program.value("torch_version", "?").substr(0, 40), schema_major));
}

// A file of torch.export.save has one graph, which serves for both modes only if no layer tells them apart.
void require_one_mode(const Program& program) {
  for (const Node& node : program.graph.nodes) {
    const bool has_running_statistics = node.schema != nullptr &&
                                        node.schema->argumentIndexWithName("running_mean") &&
                                        node.constant("running_mean") == nullptr;
    const auto is_positive = [&](const char* name) {
      const c10::IValue* rate = node.constant(name);
      return node.may_draw && rate != nullptr && rate->isDouble() && rate->toDouble() > 0;
    };
    const bool draws = node.schema != nullptr && node.draws_random_numbers();
    if (!has_running_statistics && !draws && !is_positive("p") && !is_positive("dropout")) continue;
    throw InputError(
        fmt::format("its {} is fixed in one mode, as torch.export.save leaves it, so it cannot be both "
                    "trained and scored. {}",
                    node.op, export_remedy));
  }
}

class PackageReader {
 public:
  explicit PackageReader(const fs::path& file) : archive_(file) {}

  Package read() {
    if (archive_.has(manifest_name)) {
      read_manifest(archive_.document(manifest_name));
    } else {
      package_.modes["training"] = package_.modes["evaluation"] = {program("model")};
      require_one_mode(*program("model"));
    }
    for (const auto& [name, mode] : package_.modes) check_inputs(*mode.forward);
    return std::move(package_);
  }

 private:
  void read_manifest(const Document& manifest) {
    if (manifest.at("format").get<int>() > manifest_format)
      throw InputError("a newer cleanfold exported it; use that one, or export it again");
    package_.is_checked = true;
    manifest.at("modules").get_to(package_.modules);
    manifest.at("backbone").get_to(package_.backbone);
    if (!manifest.at("heads").is_null())
      package_.heads = manifest.at("heads").get<std::vector<std::string>>();
    if (!manifest.at("modes").contains("evaluation")) damaged("it has no graph for evaluation");
    for (const auto& [name, mode] : manifest.at("modes").get_ref<const Document::object_t&>()) {
      package_.modes[name] = {program(mode.at("forward")),
                              mode.at("loss").is_null() ? nullptr : program(mode.at("loss")),
                              mode.at("outputs")};
    }
    if (!manifest.contains("initialization")) return;
    const Document& record = manifest.at("initialization");
    const auto& added = package_.initialization.emplace(
        read_graph(record.at("graph"), at::kFloat, package_.modules), record.at("drawn"), record.at("kept"));
    if (added.drawn.size() != added.graph.outputs.size() ||
        !std::ranges::all_of(added.drawn, [&](const std::string& name) { return state_.contains(name); }))
      damaged("its initialisation is for other tensors");
  }

  static void check_inputs(const Program& program) {
    const auto batch = std::ranges::find(program.inputs, Program::Input::Kind::given, &Program::Input::kind);
    if (program.given_count() == 0 || program.given_count() > 2 || batch->sizes.empty())
      throw InputError("its forward() has to take one batch, or (x, edge_index) for a graph");
    if (batch->sizes.front() >= 0) {
      throw InputError(fmt::format("it was exported for batches of exactly {}. {}, which allows any",
                                   batch->sizes.front(), export_remedy));
    }
  }

  at::Tensor stored(const std::string& name, const Document& expected,
                    const std::array<Document, 2>& configs) {
    const bool is_weight = configs[0].at("config").contains(name);
    return archive_.tensor(is_weight ? "data/weights/" : "data/constants/",
                           configs.at(is_weight ? 0 : 1).at("config").at(name), expected);
  }

  Program::Input input_of(const Document& spec, const Document& graph,
                          const std::array<Document, 2>& configs) {
    using Kind = Program::Input::Kind;
    if (!spec.is_object() || spec.size() != 1) damaged("an input has no single kind");
    const std::string& kind = spec.begin().key();
    const Document& entry = spec.front();
    const bool is_given = kind == "user_input" && entry.at("arg").contains("as_tensor");
    if (!is_given && kind != "parameter" && kind != "buffer" && kind != "tensor_constant") {
      throw InputError(
          fmt::format("it has an input that is no tensor ({}). {}", kind.substr(0, 40), export_remedy));
    }
    const std::string value = (is_given ? entry.at("arg").at("as_tensor") : entry.at("arg")).at("name");
    const Document& meta = graph.at("tensor_values").at(value);
    Program::Input input{.is_floating_point = c10::isFloatingType(scalar_type_of(meta.at("dtype")))};
    if (is_given) {
      for (const Document& size : items_of(meta.at("sizes")))
        input.sizes.push_back(size.value("as_int", std::int64_t{-1}));
      return input;
    }
    input.name = entry.at(kind + "_name");
    input.kind = kind == "tensor_constant" ? Kind::constant : Kind::state;
    const auto known = input.kind == Kind::state ? state_.find(input.name) : state_.end();
    input.tensor = known != state_.end() ? known->second : stored(input.name, meta, configs);
    if (input.kind == Kind::constant || known != state_.end()) return input;

    const bool is_parameter = kind == "parameter";
    if (is_parameter && input.tensor.is_complex())
      throw InputError(
          fmt::format("its parameter \"{}\" is complex; store it as pairs of floats", input.name));
    if (is_parameter && input.is_floating_point) {
      const Document& stored_meta = configs[0].at("config").at(input.name).at("tensor_meta");
      input.tensor.set_requires_grad(stored_meta.at("requires_grad"));
      if (weight_type_ == at::kFloat) weight_type_ = input.tensor.scalar_type();
    }
    package_.state.push_back({input.name, state_[input.name] = input.tensor, is_parameter});
    return input;
  }

  static void refuse_changed_constants(const Program& program) {
    std::map<int, std::string> constants;
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
      if (program.inputs[i].kind == Program::Input::Kind::constant)
        constants[program.graph.inputs[i]] = program.inputs[i].name;
    }
    for (const Node& node : program.graph.nodes) {
      for (const int value : node.writes()) {
        if (!constants.contains(value) || node.op == "aten::detach_") continue;
        throw InputError(fmt::format(
            "it changes \"{}\", which no checkpoint would hold; use register_buffer()", constants.at(value)));
      }
    }
  }

  std::shared_ptr<Program> program(const std::string& name) {
    std::shared_ptr<Program>& program = programs_[name];
    if (program) return program;
    const Document document = archive_.document(fmt::format("models/{}.json", name));
    check_schema(document);
    const std::array<Document, 2> configs = {
        archive_.document(fmt::format("data/weights/{}_weights_config.json", name)),
        archive_.document(fmt::format("data/constants/{}_constants_config.json", name))};
    const Document& graph = document.at("graph_module").at("graph");
    const Document& signature = document.at("graph_module").at("signature");
    for (const Document& spec : items_of(signature.at("output_specs"))) {
      if (!spec.contains("user_output"))
        throw InputError(fmt::format("it was decomposed after its export. {}", export_remedy));
    }
    program = package_.programs.emplace_back(std::make_shared<Program>());
    for (const Document& spec : items_of(signature.at("input_specs")))
      program->inputs.push_back(input_of(spec, graph, configs));
    program->graph = read_graph(graph, weight_type_, package_.modules);
    if (program->inputs.size() != program->graph.inputs.size()) damaged("a graph does not fit its signature");
    refuse_changed_constants(*program);
    allow_autocast(program->graph);
    return program;
  }

  Archive archive_;
  Package package_;
  std::map<std::string, at::Tensor> state_;
  std::map<std::string, std::shared_ptr<Program>> programs_;
  at::ScalarType weight_type_ = at::kFloat;
};

}  // namespace

Package Package::read(const fs::path& file) {
  try {
    return PackageReader(file).read();
  } catch (const Document::exception& error) {
    damaged(error.what());
  } catch (const c10::Error& error) {
    damaged(error.msg());
  } catch (const std::logic_error& error) {  // a number out of range, or text that is no number
    damaged(error.what());
  }
}

}  // namespace cleanfold::trainers::pt2
