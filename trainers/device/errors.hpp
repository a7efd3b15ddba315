#pragma once

#include <exception>
#include <optional>
#include <string>

namespace cleanfold {

/// The cause, on one line, without the C++ or TorchScript backtrace that LibTorch wraps it in.
std::string short_message(const std::exception& error);

/// Of the host or of a GPU.
bool is_out_of_memory(const std::exception& error);

/// What to change, if this is an error that a model meets only on a GPU, and would meet on every one.
std::optional<std::string> remedy_for_model(const std::exception& error);

/// Sends LibTorch's warnings to the log, each once, for as long as the process lives.
void log_torch_warnings();

}  // namespace cleanfold
