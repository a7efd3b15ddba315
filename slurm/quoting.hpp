#pragma once

#include <string>
#include <string_view>

/// Quoting for the three parsers of a batch script: the shell, sbatch, and SLURM's file name patterns.
namespace cleanfold::slurm {

/// One word that the shell reads as exactly `text`. Plain text stays as it is.
std::string shell_word(std::string_view text);

/// The same for sbatch, in an #SBATCH line. Throws InputError, naming `what`, for a line break.
std::string directive_word(std::string_view text, std::string_view what);

/// The file name pattern that SLURM expands to exactly `path`. Throws InputError for a backslash, which
/// would turn the expansion off.
std::string literal_pattern(std::string_view path);

}  // namespace cleanfold::slurm
