cleanfold_library(cache
  SOURCES affine.cpp cache.cpp cache_leftovers.cpp formats/png_writer.cpp
  PUBLIC cleanfold_base
  PRIVATE PNG::PNG ZLIB::ZLIB)

cleanfold_library(datasets PROFILE fast
  SOURCES cache_builder.cpp cache_draft.cpp cache_helper.cpp cache_plan.cpp dump.cpp sheet.cpp
          columns.cpp dataset.cpp group_spelling.cpp identities.cpp labels.cpp preprocess.cpp
          problem_list.cpp spelling.cpp table.cpp taps.cpp
          formats/array.cpp formats/bmp.cpp formats/csv.cpp formats/csv_records.cpp formats/exif.cpp
          formats/image.cpp formats/inflate.cpp formats/itk.cpp formats/jpeg.cpp formats/nifti.cpp
          formats/nifti_header.cpp formats/npy.cpp formats/npz.cpp formats/number.cpp formats/palette.cpp
          formats/png.cpp formats/records.cpp formats/spacing_file.cpp formats/table_file.cpp
          formats/text_header.cpp formats/tiff.cpp formats/tiff_axes.cpp formats/tiff_reader.cpp
          formats/units.cpp formats/volume.cpp formats/volume_file.cpp formats/workbook.cpp
          sources/arrays.cpp sources/file_list.cpp sources/row_array.cpp sources/sample_files.cpp
          volumes/align.cpp volumes/display.cpp volumes/layout.cpp volumes/orient.cpp volumes/preprocess.cpp
  PUBLIC cleanfold_cache cleanfold_configs
  PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB libzip::zip pugixml::pugixml ICU::uc
          ${ITKIOMeta_LIBRARIES} ${ITKIONRRD_LIBRARIES})
target_include_directories(cleanfold_datasets SYSTEM PRIVATE ${BOOST_INCLUDE_DIR} ${ITK_INCLUDE_DIRS})

add_subdirectory(copies)
add_subdirectory(formats/dicom)
add_subdirectory(groups)
add_subdirectory(layouts)
add_subdirectory(masks)
add_subdirectory(tables)
add_subdirectory(unseen)
