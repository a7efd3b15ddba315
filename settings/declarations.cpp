#include "settings/declarations.hpp"

namespace cleanfold::settings {

const std::vector<Declaration>& declarations() {
  static const std::vector<Declaration> all = [] {
    using namespace declared;
    std::vector<Declaration> list;
    for (const auto& part : {data_settings(), augment_settings(), training_settings(), predict_settings(),
                             numeric_settings(), result_settings(), run_settings(), slurm_settings()}) {
      list.insert(list.end(), part.begin(), part.end());
    }
    return list;
  }();
  return all;
}

}  // namespace cleanfold::settings
