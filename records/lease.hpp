#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace cleanfold::records {

/// The exclusive right to write a folder, among processes on any hosts that share the file system. It relies
/// on atomic rename, not on file locks. Another process can take the lease:
/// - at once, if the holder died on the same host;
/// - otherwise after `seconds` without a heartbeat, by the file server's clock.
///
/// The holder publishes files by renaming them out of staging(). The next holder removes that folder first,
/// so a holder that was only slow can publish nothing more.
class Lease {
 public:
  /// Empty if another process holds the lease.
  static std::optional<Lease> try_acquire(const fs::path& folder, double seconds);
  /// Blocks until the lease is acquired.
  static Lease acquire(const fs::path& folder, double seconds);
  /// The holder, such as "process 4711 on node17", if the lease is held. Writes nothing.
  static std::optional<std::string> holder(const fs::path& folder);

  Lease(Lease&& other) noexcept : staging_(std::exchange(other.staging_, {})) {}
  Lease& operator=(Lease&& other) noexcept {
    std::swap(staging_, other.staging_);
    return *this;
  }
  ~Lease();

  const fs::path& staging() const { return staging_; }
  /// Updates the heartbeat. Returns false if another process has taken the lease.
  bool renew() const;
  void publish(const fs::path& target, std::string_view bytes) const;

 private:
  explicit Lease(fs::path staging) : staging_(std::move(staging)) {}

  fs::path staging_;
};

}  // namespace cleanfold::records
