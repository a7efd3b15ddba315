target_sources(cleanfold_datasets PRIVATE
  archive.cpp catalog.cpp class_folders.cpp datalist.cpp folder.cpp layout.cpp mask_labels.cpp nnunet.cpp
  paired_folders.cpp spreadsheet.cpp)

add_subdirectory(../init ${PROJECT_BINARY_DIR}/datasets/init)
