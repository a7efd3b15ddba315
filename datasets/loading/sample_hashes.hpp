#pragma once

#include <map>
#include <set>

#include "datasets/dataset.hpp"

namespace cleanfold::datasets {

struct Listing;

/// For each sample, a hash of its source: its own file, or its row and the content of the shared file. It
/// does not depend on the preprocessing.
std::vector<std::string> origins_of(const Listing& listing, const settings::Settings& settings,
                                    const tasks::Samples& samples);

/// Hashes that identify a sample across data sets. Each list has one hash for each sample, or is empty.
struct SampleHashes {
  std::vector<std::string> contents, origins;
};

/// Leaves `contents` empty if rows of the table are likely to be equal by chance.
SampleHashes sample_hashes_of(const Dataset& dataset);

/// The samples that a network has seen, and their groups. Ids are not compared, because unrelated data sets
/// can have the same ids, such as row numbers.
class SeenSamples {
 public:
  void add(const tasks::Samples& samples, const SampleHashes& traces, const std::vector<int>& rows);
  /// Records that samples with this content hash are copies of the seen sample with the id `original`.
  void add_copy(const std::string& hash, const std::string& original) {
    originals_.try_emplace(hash, original);
  }

  /// Whether a seen sample has the same content or origin.
  bool has_sample(const SampleHashes& traces, int row) const;
  bool has_group(const tasks::Samples& samples, int row) const;
  /// The id of the seen sample that this one is a copy of, or null.
  const std::string* original_of(const SampleHashes& traces, int row) const;

 private:
  std::set<std::string> traces_, groups_;
  std::map<std::string, std::string> originals_;
};

}  // namespace cleanfold::datasets
