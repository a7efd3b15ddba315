cleanfold_library(cache SOURCES cache.cpp PUBLIC cleanfold_base)

cleanfold_library(datasets
  SOURCES cache_builder.cpp columns.cpp dataset.cpp identities.cpp labels.cpp preprocess.cpp
          problem_list.cpp spelling.cpp table.cpp
          formats/csv.cpp formats/csv_records.cpp formats/exif.cpp formats/image.cpp formats/jpeg.cpp
          formats/npy.cpp formats/npz.cpp formats/number.cpp formats/png.cpp
          layouts/archive.cpp layouts/class_folders.cpp layouts/spreadsheet.cpp
          sources/arrays.cpp sources/features.cpp sources/image_files.cpp
  PUBLIC cleanfold_cache cleanfold_configs
  PRIVATE JPEG::JPEG PNG::PNG libzip::zip)
