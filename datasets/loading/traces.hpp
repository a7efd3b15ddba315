#pragma once

#include <set>

#include "datasets/dataset.hpp"

namespace cleanfold {

struct Listing;

/// For each sample, a hash of where it was read from, whatever the preprocessing: its own file, or its row in
/// a file with this content.
std::vector<std::string> origins_of(const Listing& listing, const Settings& settings, const Samples& samples);

/// What a sample is known again by in other data. Each list follows the samples, or is empty.
struct Traces {
  std::vector<std::string> contents, origins;
};

/// Without the contents if rows of the table are equal by chance.
Traces traces_of(const Dataset& dataset);

/// Samples that a network has seen, and their groups. Ids play no part, as unrelated data shares row numbers.
class SeenSamples {
 public:
  void add(const Samples& samples, const Traces& traces, const std::vector<int>& rows);

  /// Whether one had the same content or origin.
  bool has_sample(const Traces& traces, int row) const;
  bool has_group(const Samples& samples, int row) const;

 private:
  std::set<std::string> traces_, groups_;
};

}  // namespace cleanfold
