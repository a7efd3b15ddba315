#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Takes decoded samples, in any order and from any thread.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  /// False for a row that is finished, or left to another process. A source asks before any costly decoding.
  virtual bool wants(std::size_t row) = 0;
  virtual void put(std::size_t row, std::string_view elements) = 0;
  /// `message` says in full where the sample is and why it cannot be used.
  virtual void reject(std::size_t row, std::string message) = 0;
};

/// The values of the samples. Opening a source reads headers alone and reports what is wrong with them.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// False if opening the source reported an error. decode() is then useful only for finding more errors.
  virtual bool is_valid() const = 0;
  virtual const SampleLayout& layout() const = 0;
  /// A noun for the rows, used in messages and in the cache's file name.
  virtual std::string_view contents() const { return "samples"; }
  /// layout().shape, with this sample's lengths where they vary.
  virtual std::vector<std::int64_t> shape_of(std::size_t) const { return layout().shape; }
  /// The grid of the sample's file, as it is stored. Empty unless it has a readable file of its own.
  virtual std::optional<VolumeInfo> grid_of(std::size_t) const { return std::nullopt; }
  /// The lengths of an image or volume before any preprocessing. Zeros for features.
  virtual Extent stored_size(std::size_t) const { return {}; }
  /// A hash of everything that decode() depends on except the layout: contents and settings, never paths.
  virtual std::string fingerprint() const = 0;
  /// A fast substitute for fingerprint(), from the files' paths, sizes and times instead of their contents.
  /// Equal in two processes that would decode the same rows. Empty if decoding is not worth sharing.
  virtual std::string stamp() const { return ""; }
  /// Calls put() or reject() for each wanted sample that was not reported as faulty at opening. Holds only a
  /// few samples in memory at a time.
  virtual void decode(SampleSink& sink) const = 0;
  /// The patient id that each sample's file gives, which may be blank. Empty if the files give none.
  virtual std::vector<std::string> patients() const { return {}; }
};

}  // namespace cleanfold::datasets
