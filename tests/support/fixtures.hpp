#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "base/files.hpp"
#include "tests/support/namespaces.hpp"

namespace cleanfold::test {

/// A new folder, removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  /// Writes a file, with the folders above it, and returns its path.
  fs::path write(const fs::path& name, std::string_view bytes) const;

 private:
  fs::path path_;
};

fs::path source_dir();
/// The public data sets, which a checkout may lack.
fs::path data_dir();
/// What tests/reference/SUITE.py wrote.
fs::path reference_dir(const std::string& suite);

/// Whether a test has to fail instead of skipping, as in CI (CLEANFOLD_NO_SKIP).
bool skipping_is_forbidden();

/// The message of the exception that `action` throws, or "nothing was thrown".
std::string error_from(const std::function<void()>& action);

}  // namespace cleanfold::test

/// Skips the test, with the reason, unless `condition` holds.
#define CLEANFOLD_NEEDS(condition, reason)                              \
  if (!(condition)) {                                                   \
    if (::cleanfold::test::skipping_is_forbidden()) FAIL() << (reason); \
    GTEST_SKIP() << (reason);                                           \
  }

#define CLEANFOLD_NEEDS_DATA()                                              \
  CLEANFOLD_NEEDS(::std::filesystem::exists(::cleanfold::test::data_dir()), \
                  "needs the public data sets (CLEANFOLD_TEST_DATA in docs/development.md)")
