#include "datasets/formats/dicom/gdcm/pixels.hpp"

#include <fmt/format.h>
#include <gdcmImage.h>
#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGCodec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmSequenceOfFragments.h>

#include <cstring>
#include <sstream>

namespace cleanfold::datasets {
namespace {

using nlohmann::json;
using Colours = gdcm::PhotometricInterpretation;

[[noreturn]] void damaged() {
  throw Refusal(
      "its pixels are truncated or damaged, or GDCM cannot decompress them; copy it again, or export it "
      "uncompressed");
}

unsigned short number(const json& attributes, const char* keyword, unsigned short otherwise = 0) {
  return attributes.contains(keyword) ? attributes[keyword].at(0).get<unsigned short>() : otherwise;
}

std::string stored_pixels(const gdcm::File& file, unsigned bits, std::size_t bytes) {
  const gdcm::DataSet& elements = file.GetDataSet();
  const gdcm::ByteValue* floats = float_pixels(elements);
  const gdcm::ByteValue* value =
      floats != nullptr ? floats : elements.GetDataElement(pixel_data_tag()).GetByteValue();
  if (value == nullptr || value->GetLength() < bytes) damaged();
  std::string pixels(value->GetPointer(), bytes);
  // GDCM has swapped the bytes of each word, but not the words of a wider pixel.
  if (floats == nullptr && bits == 32 &&
      file.GetHeader().GetDataSetTransferSyntax() == gdcm::TransferSyntax::ExplicitVRBigEndian) {
    for (std::size_t at = 0; at < bytes; at += 4)
      std::swap_ranges(&pixels[at], &pixels[at + 2], &pixels[at + 2]);
  }
  return pixels;
}

// GDCM mixes up the bytes of RLE colour samples wider than one byte, so each channel becomes a grey frame. An
// RLE fragment starts with its number of segments (one for each byte of a pixel) and their offsets.
gdcm::DataElement as_grey_planes(const gdcm::SequenceOfFragments& fragments, std::uint32_t samples,
                                 std::uint32_t bytes_each, std::size_t copies) {
  using Table = std::array<std::uint32_t, 16>;
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> planes = gdcm::SequenceOfFragments::New();
  for (std::size_t frame = 0; frame < copies * fragments.GetNumberOfFragments(); ++frame) {
    const gdcm::ByteValue* value =
        fragments.GetFragment(frame % fragments.GetNumberOfFragments()).GetByteValue();
    if (value == nullptr || value->GetLength() < sizeof(Table)) damaged();
    const std::string_view runs(value->GetPointer(), value->GetLength());
    Table table{};
    std::memcpy(table.data(), value->GetPointer(), sizeof table);
    if (table[0] != samples * bytes_each) damaged();
    table.at(table[0] + 1) = runs.size();
    for (std::uint32_t first = 1; first <= table[0]; first += bytes_each) {
      Table own{bytes_each};
      for (std::uint32_t i = 0; i < bytes_each; ++i)
        own[1 + i] = sizeof own + table[first + i] - table[first];
      std::string plane(reinterpret_cast<const char*>(own.data()), sizeof own);
      plane += runs.substr(table[first], table[first + bytes_each] - table[first]);
      gdcm::Fragment fragment;
      fragment.SetByteValue(plane.data(), plane.size());
      planes->AddFragment(fragment);
    }
  }
  gdcm::DataElement element(pixel_data_tag());
  element.SetValue(*planes);
  return element;
}

// Checks that the DICOM header agrees with the compressed stream, as GDCM's decoders trust the header's size.
// Returns the stream's bits per sample, or 0 for RLE.
int check_stream(const gdcm::Image& image, const gdcm::SequenceOfFragments& fragments) {
  gdcm::JPEGCodec jpeg;
  gdcm::JPEGLSCodec jpeg_ls;
  gdcm::JPEG2000Codec jpeg_2000;
  for (gdcm::ImageCodec* codec : std::initializer_list<gdcm::ImageCodec*>{&jpeg, &jpeg_ls, &jpeg_2000}) {
    if (!codec->CanDecode(image.GetTransferSyntax())) continue;
    std::stringstream stream;
    const std::size_t each = (fragments.GetNumberOfFragments() - 1) / image.GetDimension(2) + 1;
    for (std::size_t i = 0; i < each; ++i) fragments.GetFragment(i).GetByteValue()->WriteBuffer(stream);
    codec->SetPixelFormat(image.GetPixelFormat());
    gdcm::TransferSyntax found;
    if (!codec->GetHeaderInfo(stream, found)) damaged();
    const unsigned* size = codec->GetDimensions();
    const gdcm::PixelFormat& own = codec->GetPixelFormat();
    const gdcm::PixelFormat& claimed = image.GetPixelFormat();
    if (size[1] != image.GetRows() || size[0] != image.GetColumns() ||
        own.GetSamplesPerPixel() != claimed.GetSamplesPerPixel() ||
        own.GetPixelSize() != claimed.GetPixelSize()) {
      throw Refusal(
          fmt::format("its header claims {} x {} pixels of {} bits, but {} x {} of {} are compressed in it; "
                      "export it again",
                      image.GetRows(), image.GetColumns(), 8 * claimed.GetPixelSize(), size[1], size[0],
                      8 * own.GetPixelSize()));
    }
    return own.GetBitsStored();
  }
  if (image.GetTransferSyntax() == gdcm::TransferSyntax::RLELossless) return 0;
  throw Refusal(
      "expected pixels in RLE, JPEG, JPEG-LS or JPEG 2000, found video or another compression; "
      "export it uncompressed");
}

}  // namespace

const gdcm::ByteValue* float_pixels(const gdcm::DataSet& elements) {
  for (const gdcm::Tag& tag : {gdcm::Tag(0x7fe0, 0x0008), gdcm::Tag(0x7fe0, 0x0009)}) {
    if (elements.FindDataElement(tag)) return elements.GetDataElement(tag).GetByteValue();
  }
  return nullptr;
}

DecodedPixels decode_pixels(const gdcm::File& file, const json& attributes, std::size_t bytes,
                            std::size_t room) {
  const unsigned short bits = number(attributes, "BitsAllocated");
  const unsigned short samples = number(attributes, "SamplesPerPixel", 1);
  DecodedPixels decoded{.colours = attributes.value("PhotometricInterpretation", ""),
                        .planar = samples > 1 && number(attributes, "PlanarConfiguration") == 1};
  const gdcm::DataElement& element = file.GetDataSet().GetDataElement(pixel_data_tag());
  const gdcm::SequenceOfFragments* fragments = element.IsEmpty() ? nullptr : element.GetSequenceOfFragments();
  if (fragments == nullptr) {
    decoded.bytes = stored_pixels(file, bits, bytes);
    return decoded;
  }
  // Check for truncation, as GDCM pads a short fragment with zeros. Some writers omit the closing item.
  constexpr std::size_t closing_item = 8;
  if (fragments->GetNumberOfFragments() == 0 || fragments->ComputeLength() > room + closing_item) damaged();

  const gdcm::TransferSyntax& syntax = file.GetHeader().GetDataSetTransferSyntax();
  const bool run_length = syntax == gdcm::TransferSyntax::RLELossless;
  // GDCM refuses RLE whose pixels take fewer bytes than the offsets in its header, so a tiny image is
  // repeated as several frames.
  const std::size_t copies = run_length ? 1 + 1024 / bytes : 1;
  decoded.planar = samples > 1 && run_length;
  const unsigned short side_by_side = decoded.planar ? 1 : samples;
  const unsigned short whole = std::max<unsigned short>(bits, 8);
  const unsigned short stored = bits == 1 ? whole : number(attributes, "BitsStored", bits);
  const unsigned rows = number(attributes, "Rows");
  const unsigned columns = number(attributes, "Columns");
  const auto frames = static_cast<unsigned>(copies * bytes / rows / columns / side_by_side / (whole / 8));
  gdcm::Image image;
  image.SetNumberOfDimensions(frames > 1 ? 3 : 2);
  image.SetDimensions(std::array{columns, rows, frames}.data());
  image.SetTransferSyntax(syntax);
  image.SetPixelFormat(
      gdcm::PixelFormat(side_by_side, whole, stored, stored - 1, number(attributes, "PixelRepresentation")));
  image.SetPhotometricInterpretation(side_by_side == 1 ? Colours::MONOCHROME2
                                                       : Colours::GetPIType(decoded.colours.c_str()));
  image.SetDataElement(run_length ? as_grey_planes(*fragments, samples, whole / 8, copies) : element);
  decoded.precision = check_stream(image, *fragments);
  decoded.bytes.resize(copies * bytes);
  const auto fits = [&] { return image.GetBufferLength() == decoded.bytes.size(); };
  if (!fits() || !image.GetBuffer(decoded.bytes.data()) || !fits()) damaged();
  decoded.bytes.resize(bytes);
  if (side_by_side > 1) {
    decoded.planar = image.GetPlanarConfiguration() == 1;
    decoded.colours = image.GetPhotometricInterpretation().GetString();
  }
  if (decoded.colours.starts_with("YBR_FULL")) decoded.colours = "YBR_FULL";
  return decoded;
}

}  // namespace cleanfold::datasets
