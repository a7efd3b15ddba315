#pragma once

#include <exception>
#include <optional>
#include <string>

namespace cleanfold::trainers {

/// The cause, on one line, without the C++ or TorchScript backtrace that LibTorch wraps it in.
std::string short_message(const std::exception& error);

/// True for both host and GPU memory.
bool is_out_of_memory(const std::exception& error);

/// Advice for the user, if `error` is a fault of the model that appears on every GPU but not on the CPU.
std::optional<std::string> remedy_for_model(const std::exception& error);

/// From now on, sends each distinct LibTorch warning to the log once.
void log_torch_warnings();

}  // namespace cleanfold::trainers
