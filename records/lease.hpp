#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace cleanfold {

/// The right to write a folder, among processes on any hosts that share the file system. It uses no
/// file lock, only the atomicity of rename. A lease passes on at once if its holder died on the same
/// host, else when its heartbeat has been silent for the holder's `seconds`, by the file server's clock.
///
/// The holder publishes files by renaming them out of staging(). A successor removes that folder first,
/// so a holder that was only slow can publish nothing more.
class Lease {
 public:
  /// Nothing if somebody else holds it.
  static std::optional<Lease> try_acquire(const fs::path& folder, double seconds);
  /// Waits for it.
  static Lease acquire(const fs::path& folder, double seconds);
  /// "process 4711 on node17", if it is held. Writes nothing.
  static std::optional<std::string> holder(const fs::path& folder);

  Lease(Lease&& other) noexcept : staging_(std::exchange(other.staging_, {})) {}
  Lease& operator=(Lease&& other) noexcept {
    std::swap(staging_, other.staging_);
    return *this;
  }
  ~Lease();

  const fs::path& staging() const { return staging_; }
  /// The heartbeat. False if the lease has passed on.
  bool renew() const;
  void publish(const fs::path& target, std::string_view bytes) const;

 private:
  explicit Lease(fs::path staging) : staging_(std::move(staging)) {}

  fs::path staging_;
};

}  // namespace cleanfold
