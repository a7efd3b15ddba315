#include "tests/support/fixtures.hpp"

#include "base/machine.hpp"

namespace cleanfold::test {

Scratch::Scratch() : path_(fs::canonical(fs::temp_directory_path()) / ("cleanfold-test-" + unique_token())) {
  fs::create_directories(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(const fs::path& name, std::string_view bytes) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  write_atomically(file, bytes, Durability::unsynced);
  return file;
}

fs::path source_dir() {
  return SOURCE_DIR;
}

fs::path data_dir() {
  return DATA_DIR;
}

fs::path reference_dir(const std::string& suite) {
  return fs::path(REFERENCE_DIR) / suite;
}

bool skipping_is_forbidden() {
  return environment_variable("CLEANFOLD_NO_SKIP").has_value();
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace cleanfold::test
