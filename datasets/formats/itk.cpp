#include "datasets/formats/itk.hpp"

#include <fmt/format.h>
#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>

#include <bit>
#include <memory>
#include <mutex>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/inflate.hpp"

namespace cleanfold::datasets {
namespace {

// ITK's messages start with its own source file and an address, and the cause comes last.
std::string cause_in(const itk::ExceptionObject& error) {
  const std::string_view text = trim(error.GetDescription());
  const std::string_view line = text.substr(text.rfind('\n') + 1);
  if (line.starts_with("Reason: ")) return "ITK cannot parse it";  // what follows is a stale errno
  const std::size_t colon = line.find(": ");
  return std::string(colon == std::string_view::npos ? line : line.substr(colon + 2));
}

class ItkReader {
 public:
  explicit ItkReader(const TextHeader& header) : header_(header) {
    guarded([&] {
      itk::Object::GlobalWarningDisplayOff();
      io_ = header.nrrd ? itk::ImageIOBase::Pointer(itk::NrrdImageIO::New())
                        : itk::ImageIOBase::Pointer(itk::MetaImageIO::New());
      io_->SetFileName(header.path.string());
      io_->ReadImageInformation();
      read_type();
    });
    read_grid();
    const std::size_t stored = fs::file_size(header.data_file) - header.offset;
    check_claimed_voxels(info_, header.ascii ? 1 : type_.bytes,
                         stored * (header.compressed ? best_deflate_ratio : 1));
  }

  const VolumeInfo& info() const { return info_; }

  Volume decode() {
    const std::size_t size = info_.values() * type_.bytes;
    if (header_.compressed && !header_.nrrd) {
      // Inflate here, because MetaIO ignores a truncated or damaged stream.
      type_.big_endian = header_.big_endian;
      return converted(inflate_checked(MappedFile(header_.data_file).bytes().substr(header_.offset), size));
    }
    itk::ImageIORegion all(io_->GetNumberOfDimensions());
    for (unsigned axis = 0; axis < io_->GetNumberOfDimensions(); ++axis)
      all.SetSize(axis, io_->GetDimensions(axis));
    io_->SetIORegion(all);
    // Check first: NrrdIO clears the whole buffer before it finds that a stream is truncated.
    if (header_.compressed) check_stream_holds(size);
    std::string elements(size, '\0');
    guarded([&] { io_->Read(elements.data()); });
    return converted(elements);
  }

 private:
  // NrrdIO and MetaIO keep their errors and parser state in globals.
  void guarded(const auto& calls) const {
    const std::scoped_lock lock(one_at_a_time());
    try {
      calls();
    } catch (const itk::ExceptionObject& error) {
      throw InputError(fmt::format("damaged {} file: {}", header_.format(), cause_in(error)));
    }
  }

  static std::mutex& one_at_a_time() {
    static std::mutex mutex;
    return mutex;
  }

  void check_stream_holds(std::size_t size) const {
    const MappedFile file(header_.data_file);
    const std::string_view stream = file.bytes().substr(header_.offset);
    if (stream.starts_with("\x1f\x8b")) inflate_checked(stream, size);
  }

  void read_type() {
    const std::string name = itk::ImageIOBase::GetComponentTypeAsString(io_->GetComponentType());
    const char kind = name == "float" || name == "double" ? 'f' : name.starts_with("unsigned") ? 'u' : 'i';
    type_ = {kind, io_->GetComponentSize(), std::endian::native == std::endian::big};
    info_.range = range_of(type_);
  }

  void read_grid() {
    const unsigned rank = io_->GetNumberOfDimensions();
    info_.channels = io_->GetNumberOfComponents();
    info_.channels_last = info_.channels > 1;
    if (rank < 2 || rank > (info_.channels_last ? 3 : 4)) {
      throw InputError(fmt::format("expected 2 or 3 axes and at most one of channels, found {} and {}", rank,
                                   count_of(info_.channels, "component")));
    }
    if (rank == 4) info_.channels = io_->GetDimensions(3);
    for (unsigned axis = 0; axis < std::min(rank, 3U); ++axis) {
      info_.size[2 - axis] = io_->GetDimensions(axis);
      std::vector<double> way = io_->GetDirection(axis);
      way.resize(3);
      info_.set_step(2 - axis, {way[0], way[1], way[2]}, header_.millimetres * io_->GetSpacing(axis));
    }
    if (info_.size[0] == 1) info_.axes = 2;
    info_.kind = VolumeKind::scan;
    const auto start = [&](unsigned axis) {
      return axis < rank ? header_.millimetres * io_->GetOrigin(axis) : 0;
    };
    info_.place_at({start(0), start(1), start(2)});
    info_.segments = header_.segments;
    for (const Segment& segment : info_.segments) {
      if (segment.layer >= info_.channels)
        throw InputError("damaged NRRD file: a segment is in a layer that it lacks");
    }
    info_.files = {header_.path};
    if (header_.data_file != header_.path) info_.files.push_back(header_.data_file);
  }

  Volume converted(std::string_view elements) const {
    Volume volume{info_, std::vector<float>(info_.values())};
    read_values(type_, elements, {}, volume.values.data());
    return volume;
  }

  TextHeader header_;
  itk::ImageIOBase::Pointer io_;
  NpyType type_;
  VolumeInfo info_;
};

}  // namespace

VolumeInfo read_itk_info(const TextHeader& header) {
  return ItkReader(header).info();
}

Volume decode_itk(const TextHeader& header) {
  return ItkReader(header).decode();
}

}  // namespace cleanfold::datasets
