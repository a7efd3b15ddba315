// Decodes the scans that it is given into memory, for dicom_series.py to time.

#include <fmt/format.h>

#include <cstdio>
#include <exception>

#include "datasets/sources/volume_file.hpp"

int main(int count, char** paths) try {
  for (int i = 1; i < count; ++i)
    fmt::print("{}\n", cleanfold::datasets::decode_volume(paths[i], false).values.size());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
