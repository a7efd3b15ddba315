target_sources(cleanfold_datasets PRIVATE archive.cpp class_folders.cpp layout.cpp spreadsheet.cpp)
