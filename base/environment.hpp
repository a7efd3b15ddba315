#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace cleanfold {

/// Changes to the environment, for Command::variables. An empty value unsets its variable.
using Variables = std::map<std::string, std::string>;

/// The changes that unset each variable of this process whose name `picks` accepts.
Variables unset_variables(const std::function<bool(std::string_view)>& picks);

/// Sets HOME and PATH as a login would, if they are unset, as under `env -i` or in a service. HOME stays
/// unset for a user that the system does not know. Call it before any thread starts.
void supply_login_variables();

}  // namespace cleanfold
