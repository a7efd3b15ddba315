#include "trainers/health/diagnosis.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"

namespace cleanfold::trainers {
namespace {

// A different summation order changes an ill-conditioned step by a few per cent.
constexpr double device_tolerance = 0.25;

bool differ(double a, double b) {
  return std::abs(a - b) > device_tolerance * std::max(std::abs(a), std::abs(b)) + 1e-4;
}

class Diagnosis {
 public:
  explicit Diagnosis(const BadStep& bad)
      : bad_(bad), snapshot_(bad.snapshot), type_(name_of(snapshot_.precision)) {}

  std::vector<records::Incident> run() {
    if (is_harmless_overflow()) return {harmless_overflow()};
    original_ = on_device(snapshot_.precision, snapshot_.scale, /*traced=*/true);
    std::vector<records::Incident> incidents;
    if (bad_.symptom == Symptom::runaway_loss || shows_divergence()) incidents.push_back(divergence());
    const bool came_back_finite = bad_.symptom != Symptom::runaway_loss && original_.finite();
    if (bad_.symptom == Symptom::non_finite_loss && !came_back_finite) incidents.push_back(forward_fault());
    if (bad_.symptom == Symptom::non_finite_gradient && !came_back_finite)
      incidents.push_back(backward_fault());
    if (auto mismatch = came_back_finite ? unrepeatable() : compare_with_cpu())
      incidents.push_back(*std::move(mismatch));
    return incidents;
  }

  // Diagnoses from the symptom alone, when the step cannot be replayed.
  records::Incident without_replay(const std::string& obstacle) const {
    if (scaler_can_act()) return scaler_overflow(bad_.step, snapshot_.scale, samples());
    const bool narrow = snapshot_.precision != Precision::fp32;
    const records::IncidentKind kind =
        bad_.symptom == Symptom::runaway_loss          ? records::IncidentKind::divergence
        : bad_.symptom == Symptom::non_finite_gradient ? records::IncidentKind::backward_nan
        : narrow                                       ? records::IncidentKind::forward_overflow
                                                       : records::IncidentKind::forward_nan;
    records::Incident incident = start(kind, std::nullopt);
    incident.detail = fmt::format(
        "the kind is judged by the symptom alone, as the step could not be replayed ({})", obstacle);
    incident.advice =
        narrow && kind != records::IncidentKind::divergence ? wider_type_advice() : "Lower train.lr.";
    return incident;
  }

 private:
  std::vector<std::string> samples() const {
    std::vector<std::string> ids;
    for (const Microbatch& microbatch : snapshot_.microbatches)
      std::ranges::copy(snapshot_.ids_of(microbatch.rows), std::back_inserter(ids));
    return ids;
  }

  Replay on_device(Precision precision, double scale, bool traced) const {
    return replay(snapshot_, {bad_.device, precision, scale, snapshot_.fault, traced, bad_.heartbeat});
  }

  const Replay& in_fp32() {
    if (snapshot_.precision == Precision::fp32) return original_;
    try {
      if (!fp32_) fp32_ = on_device(Precision::fp32, 1, /*traced=*/true);
    } catch (const std::exception& error) {
      // A step that just fits a GPU in fp16 does not fit in fp32.
      if (!bad_.device.is_cuda() || !is_out_of_memory(error)) throw;
      fp32_ = replay(snapshot_, {.traced = true, .heartbeat = bad_.heartbeat});
      fp32_fits_device_ = false;
    }
    return *fp32_;
  }

  bool scaler_can_act() const {
    return bad_.symptom == Symptom::non_finite_gradient && snapshot_.precision == Precision::fp16 &&
           !bad_.scale_at_floor;
  }

  // Also harmless if only fp32 is finite: a lower scale may still help, so the scaler may try down to its
  // minimum scale.
  bool is_harmless_overflow() {
    if (!scaler_can_act()) return false;
    return (snapshot_.scale > 1 && on_device(Precision::fp16, 1, false).finite()) || in_fp32().finite();
  }

  records::Incident start(records::IncidentKind kind, const std::optional<Origin>& origin) const {
    records::Incident incident{.kind = kind, .step = bad_.step, .samples = samples()};
    if (!snapshot_.training) incident.more["phase"] = "evaluation";
    if (!origin) return incident;
    incident.where = origin->where;
    incident.op = origin->op;
    incident.suspects = snapshot_.ids_of(origin->rows);
    if (!origin->node.empty()) incident.more["backward_node"] = origin->node;
    return incident;
  }

  records::Incident harmless_overflow() const {
    const Replay traced = bad_.locate_overflow ? on_device(Precision::fp16, snapshot_.scale, true) : Replay();
    records::Incident incident = start(records::IncidentKind::scaler_overflow, traced.trace.backward);
    const records::Incident plain = scaler_overflow(bad_.step, snapshot_.scale, {});
    incident.detail = plain.detail;
    incident.advice = plain.advice;
    return incident;
  }

  // If a NaN follows a rising loss, or the loss is enormous in fp32, the cause is a divergence and the NaN is
  // only its symptom.
  bool shows_divergence() {
    if (!snapshot_.training) return false;
    return bad_.losses.rise.size() >= 3 ||
           (std::isfinite(in_fp32().loss) &&
            bad_.losses.is_runaway(in_fp32().loss, snapshot_.spec.settings.health.divergence_factor));
  }

  records::Incident divergence() {
    records::Incident incident = start(records::IncidentKind::divergence, std::nullopt);
    const auto& operations = in_fp32().trace.operations;
    auto in_model = operations | std::views::filter([](const auto& o) {
                      return o.where != "loss" && std::isfinite(o.largest);
                    });
    if (const auto worst = std::ranges::max_element(in_model, {}, &TracedOperation::largest);
        worst != in_model.end()) {
      incident.where = worst->where;
      incident.op = worst->op;
    }
    std::vector<double> losses = bad_.losses.rise;
    if (bad_.symptom == Symptom::non_finite_loss) losses.push_back(in_fp32().loss);
    incident.more["rise_began"] = bad_.losses.rising() ? bad_.losses.rise_began : bad_.step;
    incident.more["losses"] = losses;
    incident.detail = fmt::format(
        "the loss has run away ({:.4g}; an untrained network has {:.3g}), and the largest "
        "activations are here",
        fmt::join(losses, ", "), bad_.losses.yardstick);
    incident.advice = "Lower train.lr tenfold, or add train.warmup_epochs or train.clip_norm.";
    return incident;
  }

  records::Incident forward_fault() {
    if (snapshot_.precision == Precision::fp32 || !std::isfinite(in_fp32().loss)) return forward_nan();
    const std::optional<Origin>& origin = original_.trace.forward;
    records::Incident incident = start(records::IncidentKind::forward_overflow, origin);
    incident.detail = fmt::format("the forward pass is not finite in {}, and finite in fp32", type_);
    const auto& operations = in_fp32().trace.operations;
    if (origin && origin->index < operations.size() && operations[origin->index].op == origin->op) {
      const double largest = operations[origin->index].largest;
      incident.more["largest_activation"] = largest;
      incident.detail += fmt::format(", where this operator reaches {:.4g}", largest);
      if (snapshot_.precision == Precision::fp16) {
        incident.detail +=
            largest > 65504
                ? " (fp16 ends at 65504)"
                : ", so it is its input or a sum inside it that passes 65504; see preprocess.normalize";
      }
    }
    incident.advice = "No loss scale can help. " + wider_type_advice();
    return incident;
  }

  records::Incident forward_nan() {
    const std::optional<Origin>& origin = in_fp32().trace.forward;
    records::Incident incident = start(records::IncidentKind::forward_nan, origin);
    if (!origin && !snapshot_.training) incident.where = "loss";
    incident.detail = fmt::format("finite inputs give {} in fp32, so train.precision is not the cause",
                                  origin && !origin->nan ? "an infinity" : "a NaN");
    incident.advice = snapshot_.spec.settings.model.file.empty()
                          ? "Lower train.lr, and look for extreme values in the samples or a "
                            "preprocess.normalize that leaves them large."
                          : "Guard this operator's input in model.file (a logarithm or a division at 0, a "
                            "root below 0); if the values "
                            "are merely huge, lower train.lr or set preprocess.normalize.";
    return incident;
  }

  records::Incident backward_fault() {
    const bool cured = snapshot_.precision != Precision::fp32 && in_fp32().finite();
    if (cured && snapshot_.precision == Precision::fp16) {
      records::Incident incident = start(records::IncidentKind::scale_collapse, original_.trace.backward);
      incident.detail = fmt::format(
          "the loss scale has fallen to its floor, scaler.min_scale = {:g}, and the gradients are still "
          "not finite in fp16; they are in fp32",
          snapshot_.scale);
      incident.advice = wider_type_advice();
      return incident;
    }
    const Replay& failing = cured ? original_ : in_fp32();
    const std::optional<Origin>& origin = failing.trace.backward;
    records::Incident incident = start(records::IncidentKind::backward_nan, origin);
    if (!failing.anomaly.empty()) incident.more["anomaly_mode"] = failing.anomaly;
    incident.more["cured_by_fp32"] = cured;
    incident.detail = origin ? fmt::format("the loss is finite, and {} gives {} in {}", origin->node,
                                           origin->nan ? "a NaN" : "an infinity",
                                           cured ? type_ + " but not in fp32" : "fp32")
                             : "the loss is finite, and the gradient's norm is not, in fp32 too";
    incident.advice = cured ? wider_type_advice()
                      : snapshot_.spec.settings.model.file.empty()
                          ? "Lower train.lr, or set train.clip_norm."
                          : "This operator has no finite derivative at its input (a root or a distance at 0, "
                            "acos at 1): add a small "
                            "epsilon or a clamp in model.file. Another train.precision will not help.";
    return incident;
  }

  std::string wider_type_advice() const {
    return fmt::format(
        R"(Set train.precision = {}, or health.on_failure = "recover" to switch when it happens.)",
        snapshot_.precision == Precision::fp16 ? R"("bf16" or "fp32")" : R"("fp32")");
  }

  records::Incident mismatch(std::string detail, const std::optional<Origin>& origin) const {
    records::Incident incident = start(records::IncidentKind::device_mismatch, origin);
    incident.detail = std::move(detail);
    if (snapshot_.fault) {
      incident.detail += "; this fault was injected by CLEANFOLD_INJECT_DEVICE_FAULT";
      incident.more["injected"] = true;
    }
    incident.advice =
        "Suspect the card, its driver or cuDNN rather than the model: try cuda.deterministic = true and "
        "cuda.tf32 = false, another node, or run.device = \"cpu\".";
    return incident;
  }

  std::optional<records::Incident> unrepeatable() const {
    return mismatch(fmt::format("the step was not finite, and the same step on the same device ({}) is",
                                bad_.device.str()),
                    std::nullopt);
  }

  std::optional<records::Incident> compare_with_cpu() {
    if (bad_.device.is_cpu() && !snapshot_.fault) return std::nullopt;
    const bool finite_as_trained = in_fp32().finite();
    if (!fp32_fits_device_) return std::nullopt;
    const Replay cpu = replay(snapshot_, {.heartbeat = bad_.heartbeat});
    // A GPU and the CPU draw different dropout masks from one seed, which could explain any difference.
    if (bad_.device.is_cuda() && cpu.drew_random_numbers) return std::nullopt;
    const NoTf32Guard no_tf32;
    const Replay device = on_device(Precision::fp32, 1, /*traced=*/true);
    const bool apart = device.finite() != cpu.finite() || differ(device.loss, cpu.loss) ||
                       differ(device.gradient_norm, cpu.gradient_norm);
    if (!apart && cpu.finite() && !finite_as_trained) {
      return mismatch("the step is finite on the CPU, and on the GPU too once TF32 is off",
                      in_fp32().trace.origin());
    }
    if (!apart) return std::nullopt;
    return mismatch(
        fmt::format("in fp32 the training device ({}) gives a loss of {} and a gradient norm of {}, the CPU "
                    "{} and {}",
                    bad_.device.str(), records::format_figure(device.loss),
                    records::format_figure(device.gradient_norm), records::format_figure(cpu.loss),
                    records::format_figure(cpu.gradient_norm)),
        device.trace.origin());
  }

  const BadStep& bad_;
  const StepSnapshot& snapshot_;
  std::string type_;
  Replay original_;
  std::optional<Replay> fp32_;
  bool fp32_fits_device_ = true;
};

}  // namespace

std::vector<records::Incident> diagnose(const BadStep& bad) {
  Diagnosis diagnosis(bad);
  try {
    return diagnosis.run();
  } catch (const std::exception& error) {
    // For example, no memory for a second model. If the device itself is broken, the next step shows it.
    return {diagnosis.without_replay(short_message(error))};
  }
}

records::Incident scaler_overflow(std::int64_t step, double scale, std::vector<std::string> samples) {
  return {.kind = records::IncidentKind::scaler_overflow,
          .step = step,
          .detail = fmt::format(
              "the gradients overflowed fp16 at a loss scale of {:g}, so the step was skipped and the "
              "scale lowered",
              scale),
          .advice =
              "Harmless: this is how the scaler finds its range. A lower scaler.init_scale or a longer "
              "scaler.growth_interval skips fewer steps.",
          .samples = std::move(samples)};
}

}  // namespace cleanfold::trainers
