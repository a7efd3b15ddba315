#include <cmath>

#include "datasets/formats/image.hpp"
#include "datasets/formats/npy.hpp"
#include "datasets/formats/text_header.hpp"
#include "datasets/preprocess/orient.hpp"
#include "datasets/sources/volume_file.hpp"
#include "tests/datasets/fuzzing.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

class Fuzz : public Loading {
 protected:
  void fuzz_dataset(const std::string& name, const std::string& original) {
    fuzz(original, 600, [&](const std::string& bytes) {
      const Dataset dataset = load(scratch.write(name, bytes));
      EXPECT_EQ(dataset.samples.labels.size(), dataset.content_hashes.size());
      // A table's empty cell is NaN.
      for (const float value : values(dataset))
        EXPECT_TRUE(std::isfinite(value) || (name == "t.csv" && std::isnan(value)));
    });
  }

  void fuzz_volume(const char* name, int count) {
    SCOPED_TRACE(name);
    fuzz(read_file(reference("volumes") / name), count, [&](const std::string& bytes) {
      const fs::path file = scratch.write("mutant", bytes);
      const std::optional<VolumeInfo> info = read_volume_info(file, false);
      if (!info) return;
      const Volume volume = to_lps(decode_volume(file, false));
      EXPECT_EQ(volume.info.size, to_lps(*info).size);
      EXPECT_EQ(volume.values.size(), info->values());
    });
  }
};

TEST_F(Fuzz, Csv) {
  fuzz_dataset("t.csv", "A title\na;\"b\";label\n1,5;-2e3;x\n\"0,25\";1.234,5;\"y \"\"z\"\"\"\n3;4;x\n");
}

TEST_F(Fuzz, Npz) {
  for (const char* name : {"named.npz", "fortran.npz", "medmnist.npz"})
    fuzz_dataset(name, read_file(reference(name)));
}

TEST_F(Fuzz, NpyHeader) {
  fuzz(read_file(reference("plain.npy")), 20000, [](std::string rest) {
    const auto read = [&](std::size_t count) {
      EXPECT_LE(count, rest.size());
      return std::exchange(rest, rest.substr(count)).substr(0, count);
    };
    const NpyHeader header = read_npy_header(read, rest.size());
    EXPECT_EQ(header.rows() * header.row_bytes(), rest.size());
  });
}

TEST_F(Fuzz, Images) {
  for (const char* name : {"1.png", "turned-6.jpg", "progressive.jpg", "CMYK.jpg", "volumes/P.tif",
                           "volumes/RGB.tif", "volumes/tiled.tif", "volumes/P.bmp", "volumes/RGB.bmp"}) {
    fuzz(read_file(reference(name)), 2000, [](const std::string& bytes) {
      const Image image = decode_image(bytes);
      EXPECT_EQ(image.elements.size(), read_image_info(bytes).bytes());
    });
  }
}

TEST_F(Fuzz, Volumes) {
  for (const char* name : {"qform-0.nii", "sform-3.nii", "members.nii.gz", "stack.tif", "bi2-F.npy"})
    fuzz_volume(name, 600);
}

// Fewer, as each damaged one costs a process.
TEST_F(Fuzz, Dicom) {
  for (const char* name : {"series-0/z0.dcm", "enhanced.dcm", "rle-frames.dcm", "MR_small_jp2klossless.dcm",
                           "MR_small_jpeg_ls_lossless.dcm"})
    fuzz_volume(name, 100);
}

TEST_F(Fuzz, TextHeaders) {
  for (const char* name : {"nrrd-2.nrrd", "meta-2.mha"}) {
    fuzz(read_file(reference("volumes") / name), 600, [&](const std::string& bytes) {
      EXPECT_LE(read_text_header(scratch.write("mutant", bytes)).offset, bytes.size());
    });
  }
}

TEST_F(Fuzz, CacheFile) {
  fuzz<std::runtime_error>(read_file(load(reference("grey.npz")).cache), 2000, [&](const std::string& bytes) {
    const SampleCache cache(scratch.write("mutant", bytes));
    EXPECT_EQ(cache.row(cache.rows() - 1).size(), cache.layout().bytes());
  });
}

}  // namespace
}  // namespace cleanfold::test
