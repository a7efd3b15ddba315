#pragma once

#include "records/fields.hpp"
#include "records/incident.hpp"
#include "tasks/learning.hpp"

// In the namespace of Flag, where nlohmann::json looks for them.
namespace cleanfold::tasks {

inline void to_json(Json& json, const Flag& value) {
  CLEANFOLD_WRITE_FIELDS(kind, message)
}
inline void from_json(const Json& json, Flag& value) {
  CLEANFOLD_READ_FIELDS(kind, message)
}

}  // namespace cleanfold::tasks

namespace cleanfold::records {

enum class Verdict { failed, warning, healthy };
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::failed, "failed"},
                                       {Verdict::warning, "warning"},
                                       {Verdict::healthy, "healthy"}})

/// Statistics of one quantity over the training steps. Only finite values count.
struct SeriesReport {
  double first = NAN, last = NAN, min = NAN, max = NAN, mean = NAN;
  CLEANFOLD_JSON_FIELDS(SeriesReport, first, last, min, max, mean)
};

/// The "health" of a result.json.
struct HealthReport {
  Verdict verdict = Verdict::failed;
  std::int64_t steps = 0;
  std::int64_t skipped_steps = 0;
  std::int64_t replayed_steps = 0;
  std::optional<SeriesReport> loss, gradient_norm, loss_scale;
  Json fp16;  // see LayerTable::tightest()
  std::vector<Incident> incidents;
  bool recovered = false;
  std::vector<std::string> recoveries;  // what each recovery changed
  std::vector<tasks::Flag> flags;
  std::vector<std::string> notes;
  std::int64_t peak_memory_bytes = 0;
  std::optional<std::int64_t> peak_device_memory_bytes;
  Json layers;  // see LayerTable::report()

  CLEANFOLD_JSON_FIELDS(HealthReport, verdict, steps, skipped_steps, replayed_steps, loss, gradient_norm,
                        loss_scale, fp16, incidents, recovered, recoveries, flags, notes, peak_memory_bytes,
                        peak_device_memory_bytes, layers)
};

}  // namespace cleanfold::records
