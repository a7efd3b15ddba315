target_sources(cleanfold_datasets PRIVATE
  attributes.cpp file.cpp geometry.cpp lookup_table.cpp message.cpp parse.cpp pixel_format.cpp segmentation.cpp
  series.cpp suv.cpp value_map.cpp)

add_executable(cleanfold-dicom gdcm/attributes.cpp gdcm/main.cpp gdcm/pixels.cpp message.cpp)
target_include_directories(cleanfold-dicom SYSTEM PRIVATE ${BOOST_INCLUDE_DIR} ${ITK_INCLUDE_DIRS})
target_link_libraries(cleanfold-dicom PRIVATE cleanfold_base nlohmann_json::nlohmann_json ${ITKGDCM_LIBRARIES})
cleanfold_install(cleanfold-dicom)
add_dependencies(cleanfold_datasets cleanfold-dicom)
