# What the worker needs to read the cache.
cleanfold_library(cache
  SOURCES cache/edges.cpp cache/leftovers.cpp cache/sample_cache.cpp
          formats/png_writer.cpp
          geometry/affine.cpp geometry/regrid.cpp
          masks/encoding.cpp masks/mask_cache.cpp
  PUBLIC cleanfold_base
  PRIVATE PNG::PNG ZLIB::ZLIB)

cleanfold_library(datasets PROFILE fast
  SOURCES cohort/cohort.cpp cohort/levels.cpp
          copies/copies.cpp copies/grid.cpp copies/in_dataset.cpp copies/mismatch.cpp copies/neighbours.cpp
          copies/spectrum.cpp copies/thumbnail.cpp
          decoding/cache_builder.cpp decoding/cache_draft.cpp decoding/cache_plan.cpp
          features/features.cpp features/graph.cpp features/missing_labels.cpp features/targets.cpp
          formats/array.cpp formats/bmp.cpp formats/csv.cpp formats/csv_records.cpp formats/exif.cpp
          formats/image.cpp formats/inflate.cpp formats/itk.cpp formats/jpeg.cpp formats/nifti.cpp
          formats/nifti_header.cpp formats/npy.cpp formats/npz.cpp formats/palette.cpp formats/png.cpp
          formats/records.cpp formats/spacing_file.cpp formats/table_file.cpp formats/text_header.cpp
          formats/tiff.cpp formats/tiff_axes.cpp formats/tiff_reader.cpp formats/units.cpp formats/volume.cpp
          formats/workbook.cpp
          formats/dicom/attributes.cpp formats/dicom/file.cpp formats/dicom/geometry.cpp
          formats/dicom/lookup_table.cpp formats/dicom/message.cpp formats/dicom/parse.cpp
          formats/dicom/pixel_format.cpp formats/dicom/segmentation.cpp formats/dicom/series.cpp
          formats/dicom/suv.cpp formats/dicom/value_map.cpp
          geometry/taps.cpp
          groups/clues.cpp groups/column_clues.cpp groups/path_structure.cpp groups/path_words.cpp
          groups/report_clues.cpp groups/words.cpp
          layouts/archive.cpp layouts/catalog.cpp layouts/class_folders.cpp layouts/datalist.cpp
          layouts/derived_groups.cpp layouts/folder.cpp layouts/group_pattern.cpp layouts/layout.cpp
          layouts/mask_labels.cpp layouts/nnunet.cpp layouts/paired_folders.cpp layouts/spreadsheet.cpp
          loading/cache_helper.cpp loading/covariates.cpp loading/load.cpp loading/sample_hashes.cpp
          masks/blur.cpp masks/choose_encoding.cpp masks/class_table.cpp masks/mask_list.cpp
          masks/mask_sources.cpp masks/masks.cpp masks/regions.cpp masks/segments.cpp masks/transparency.cpp
          masks/value_histogram.cpp masks/values_rule.cpp
          preprocess/align.cpp preprocess/display.cpp preprocess/image.cpp preprocess/orient.cpp
          preprocess/volume.cpp preprocess/volume_layout.cpp
          preview/dump.cpp preview/sheet.cpp
          sources/arrays.cpp sources/file_list.cpp sources/row_array.cpp sources/sample_files.cpp
          sources/volume_file.cpp
          tables/categories.cpp tables/cell_number.cpp tables/class_names.cpp tables/columns.cpp
          tables/group_spelling.cpp tables/identities.cpp tables/labels.cpp tables/numbers.cpp
          tables/path_pattern.cpp tables/problem_list.cpp tables/spelling.cpp tables/table.cpp
          unseen/known_labels.cpp unseen/list_folder.cpp unseen/list_unseen.cpp unseen/seen_copies.cpp
          unseen/trained_inputs.cpp unseen/unseen.cpp
  PUBLIC cleanfold_cache cleanfold_folds
  PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB libzip::zip pugixml::pugixml ICU::uc
          ${ITKIOMeta_LIBRARIES} ${ITKIONRRD_LIBRARIES})
target_include_directories(cleanfold_datasets SYSTEM PRIVATE ${BOOST_INCLUDE_DIR} ${ITK_INCLUDE_DIRS})

add_subdirectory(formats/dicom)
