#pragma once

#include "settings/experiment.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {

class ExperimentFile : public testing::Test {
 protected:
  /// `text` starts on line 2.
  Experiment load(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    return load_experiment(scratch.write("exp.toml", "data.path = 'cases.csv'\n" + text), overrides);
  }

  std::string error_for(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    return error_from([&] { load(text, overrides); });
  }

  std::vector<std::string> warnings_for(const std::string& text,
                                        const std::vector<std::string>& overrides = {}) const {
    Problems problems;
    warn_about_settings(load(text, overrides), problems);
    return problems.warnings();
  }

  Scratch scratch;
};

}  // namespace cleanfold::test
