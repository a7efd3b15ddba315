#include "datasets/formats/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/encoding.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 65535;
constexpr std::size_t max_axes = 32;

std::uint64_t unsigned_at(const char* data, std::size_t bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes; ++i) {
    value = value << 8 | static_cast<unsigned char>(data[big_endian ? i : bytes - 1 - i]);
  }
  return value;
}

std::int64_t with_sign(std::uint64_t bits, std::size_t bytes) {
  const std::size_t unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return bits >> 15 != 0 ? -size : size;
}

[[noreturn]] void damaged(std::string_view what) {
  throw InputError(fmt::format("damaged .npy header: {}; save the array again", what));
}

std::size_t whole_number(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // written by Python 2
  std::size_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc() || end != last) damaged(fmt::format("expected a size, found {}", in_quotes(text)));
  return value;
}

// What follows a key in the header, which is a Python dictionary with three fixed keys.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  const std::size_t at = dictionary.find(fmt::format("'{}'", key));
  const std::size_t colon = dictionary.find(':', at);
  if (colon == std::string_view::npos) damaged(fmt::format("no '{}'", key));
  return trim(dictionary.substr(colon + 1));
}

std::string_view enclosed(std::string_view text, char open, char close) {
  const std::size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos)
    damaged(fmt::format("no {}...{}", open, close));
  return text.substr(1, end - 1);
}

NpyType parse_type(std::string_view value) {
  if (value.starts_with('['))
    throw InputError("expected a plain array, found records; save each field apart");
  const std::string_view code = enclosed(value, '\'', '\'');
  if (code.size() > 1 && code[1] == 'O') {
    throw InputError(
        "it holds pickled Python objects, which are never loaded; save it with a numeric or "
        "string type, such as .astype(\"float32\") or .astype(str)");
  }
  constexpr std::string_view numbers = " b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 ";
  const bool is_text = code.size() > 2 && (code[1] == 'S' || code[1] == 'U');
  if (!is_text && (code.size() != 3 || numbers.find(fmt::format(" {} ", code.substr(1))) == numbers.npos)) {
    throw InputError(
        fmt::format("expected real numbers of up to 64 bits or text, found the type {}; convert it "
                    "with .astype",
                    in_quotes(code)));
  }
  const std::size_t length = whole_number(code.substr(2));
  if (length == 0 || length > max_header_bytes) damaged(fmt::format("texts of length {}", length));
  return {.kind = code[1], .bytes = code[1] == 'U' ? 4 * length : length, .big_endian = code[0] == '>'};
}

std::vector<std::size_t> parse_shape(std::string_view value) {
  std::vector<std::size_t> shape;
  for (const std::string& length : split(enclosed(value, '(', ')'), ',')) {
    if (!trim(length).empty()) shape.push_back(whole_number(trim(length)));
  }
  if (shape.size() > max_axes) damaged(fmt::format("more than {} axes", max_axes));
  return shape;
}

void check_size(const NpyHeader& header, std::size_t data_bytes) {
  std::size_t claimed = header.type.bytes;
  bool overflows = false;
  for (std::size_t axis = header.shape.size(); axis-- > 0;) {
    overflows |= __builtin_mul_overflow(claimed, header.shape[axis], &claimed);
  }
  if (overflows || claimed != data_bytes) {
    damaged(fmt::format("it claims {} of shape {}, but {} bytes follow", header.type.name(), header.shape,
                        data_bytes));
  }
}

}  // namespace

std::string NpyType::name() const {
  if (!is_numeric()) return "text";
  if (kind == 'b') return "bool";
  return fmt::format("{}{}", kind == 'f' ? "float" : kind == 'u' ? "uint" : "int", 8 * bytes);
}

double NpyType::number(const char* element) const {
  const std::uint64_t bits = unsigned_at(element, bytes, big_endian);
  if (kind == 'i') return static_cast<double>(with_sign(bits, bytes));
  if (kind != 'f') return static_cast<double>(bits);
  if (bytes == 2) return from_half(bits);
  return bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

std::string NpyType::text(const char* element) const {
  if (kind == 'S') return to_utf8({element, std::find(element, element + bytes, '\0')}, "a text in an array");
  if (kind == 'U') {
    std::size_t used = 0;
    while (used < bytes && unsigned_at(element + used, 4, big_endian) != 0) used += 4;
    return to_utf8({element, used}, "a text in an array", big_endian ? "utf-32be" : "utf-32le");
  }
  const std::uint64_t bits = unsigned_at(element, bytes, big_endian);
  if (kind == 'i') return std::to_string(with_sign(bits, bytes));
  if (kind != 'f') return std::to_string(bits);
  const double value = number(element);
  return bytes == 8 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::size_t NpyHeader::row_elements() const {
  if (shape.empty()) return 1;
  return std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies<>());
}

NpyHeader read_npy_header(const std::function<std::string(std::size_t)>& read, std::size_t file_bytes) {
  const auto take = [&](std::size_t count) {
    if (count > file_bytes) damaged("the file ends inside it");
    file_bytes -= count;
    return read(count);
  };
  const std::string start = take(magic.size() + 2);
  const char version = start[magic.size()];
  if (!start.starts_with(magic) || version < 1 || version > 3) damaged("not version 1, 2 or 3 of the format");
  const std::string field = take(version == 1 ? 2 : 4);
  const std::size_t length = unsigned_at(field.data(), field.size(), false);
  if (length > max_header_bytes) damaged(fmt::format("{} bytes long, over {}", length, max_header_bytes));
  std::string dictionary = take(length);
  std::ranges::replace(dictionary, '"', '\'');
  NpyHeader header{.type = parse_type(after_key(dictionary, "descr")),
                   .fortran_order = after_key(dictionary, "fortran_order").starts_with("True"),
                   .shape = parse_shape(after_key(dictionary, "shape"))};
  check_size(header, file_bytes);
  return header;
}

std::string rows_from_fortran_order(const NpyHeader& header, std::string_view elements, std::size_t first,
                                    std::size_t count) {
  const std::size_t size = header.type.bytes;
  const std::size_t row_elements = header.row_elements();
  std::string rows(count * header.row_bytes(), '\0');
  for (std::size_t element = 0; element < row_elements; ++element) {
    std::size_t reversed = 0;
    for (std::size_t axis = header.shape.size(), rest = element; axis-- > 1; rest /= header.shape[axis]) {
      reversed = reversed * header.shape[axis] + rest % header.shape[axis];
    }
    for (std::size_t row = 0; row < count; ++row) {
      elements.copy(&rows[(row * row_elements + element) * size], size,
                    (reversed * header.rows() + first + row) * size);
    }
  }
  return rows;
}

std::string npy_header(const NpyType& type, const std::vector<std::int64_t>& shape) {
  const char order = type.bytes == 1 ? '|' : type.big_endian ? '>' : '<';
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", order, type.kind,
                  type.bytes, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() & 255), static_cast<char>(header.size() >> 8)};
  return bytes + header;
}

std::string npy_bytes(const std::vector<std::int64_t>& shape, std::span<const float> values) {
  std::string bytes = npy_header({'f', sizeof(float), std::endian::native == std::endian::big}, shape);
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return bytes;
}

}  // namespace cleanfold::datasets
