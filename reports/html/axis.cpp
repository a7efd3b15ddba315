#include "reports/html/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"

namespace cleanfold::reports::html {
namespace {

bool begins_character(char c) {
  return (c & 0xc0) != 0x80;
}

// Rounds `step` up to 1, 2 or 5 times a power of ten.
double round_step(double step) {
  const double power = std::pow(10, std::floor(std::log10(step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= step * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  for (auto i = std::llround(std::ceil(low / step - 1e-9)); static_cast<double>(i) <= high / step + 1e-9; ++i)
    values.push_back(static_cast<double>(i) * step);
  return values;
}

// "0.01" and "4096", but "10⁻⁶" and "2²⁵".
std::string power_text(double base, double power) {
  const double value = std::pow(base, power);
  if (value < 1e5 && value >= (base == 2 ? 0.1 : 1e-3)) return fmt::format("{:g}", value);
  constexpr std::array raised = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = fmt::format("{}", base);
  for (const char c : fmt::format("{}", power)) text += c == '-' ? "⁻" : raised.at(c - '0');
  return text;
}

// Every tick has enough digits to differ from its neighbours.
std::vector<Tick> even_ticks(double step, double low, double high) {
  const double size = std::max(std::abs(low), std::abs(high));
  const auto exponent = [](double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); };
  const bool plain = size < 1e7 && step > 5e-6;
  std::vector<Tick> ticks;
  for (const double value : multiples(step, low, high)) {
    ticks.push_back(
        {value, plain ? fmt::format("{:.{}f}", value, std::max(0, -exponent(step)))
                      : fmt::format("{:.{}g}", value, std::max(1, exponent(size) - exponent(step) + 1))});
  }
  return ticks;
}

}  // namespace

Scale::Scale(const Axis& axis, const std::vector<double>& values) : axis_(axis) {
  if (!axis.names.empty()) {
    low_ = -0.5;
    high_ = static_cast<double>(axis.names.size()) - 0.5;
    return;
  }
  const auto cover = [&](double value) {
    if (const double at = stretched(value); std::isfinite(at)) {
      low_ = std::min(low_, at);
      high_ = std::max(high_, at);
    }
  };
  for (const double value : values) cover(value);
  cover(axis.low);
  cover(axis.high);
  if (low_ > high_) low_ = high_ = 0;
  const double size = std::max(std::abs(low_), std::abs(high_));
  const bool flat = high_ - low_ <= 1e-9 * size || size < 1e-100;
  const double margin = !flat                                              ? 0.05 * (high_ - low_)
                        : axis.spacing != Spacing::linear || size < 1e-100 ? 1
                                                                           : 0.1 * size;
  low_ = std::isnan(axis.low) ? low_ - margin : stretched(axis.low);
  high_ = std::isnan(axis.high) ? high_ + margin : stretched(axis.high);
}

double Scale::stretched(double value) const {
  if (!logarithmic()) return std::abs(value) < 1e100 ? value : NAN;
  return value > 0 ? std::log(value) / std::log(axis_.spacing == Spacing::log2 ? 2 : 10) : NAN;
}

double Scale::place(double value) const {
  return (stretched(value) - low_) / (high_ - low_);
}

std::vector<Tick> Scale::ticks(int wanted) const {
  std::vector<Tick> ticks;
  if (!axis_.names.empty()) {
    const std::size_t stride = divide_up(axis_.names.size(), wanted);
    for (std::size_t i = 0; i < axis_.names.size(); i += stride)
      ticks.push_back({static_cast<double>(i), axis_.names[i]});
    return ticks;
  }

  const double step = round_step((high_ - low_) / wanted);
  if (!logarithmic())
    return even_ticks(axis_.spacing == Spacing::whole ? std::max(step, 1.0) : step, low_, high_);
  const double base = axis_.spacing == Spacing::log2 ? 2 : 10;
  if (high_ - low_ > (base == 2 ? 1 : 2.2)) {
    for (const double power : multiples(std::max(step, 1.0), low_, high_))
      ticks.push_back({std::pow(base, power), power_text(base, power)});
  } else if (base == 10 && high_ - low_ > 0.8) {
    for (const double power : multiples(1, std::floor(low_), high_)) {
      for (const double factor : {1, 2, 5}) {
        const double value = factor * std::pow(10, power);
        ticks.push_back({value, fmt::format("{:g}", value)});
      }
    }
    std::erase_if(ticks, [&](const Tick& tick) { return place(tick.value) < 0 || place(tick.value) > 1; });
  } else {
    const double low = std::pow(base, low_);
    const double high = std::pow(base, high_);
    return even_ticks(round_step((high - low) / wanted), low, high);
  }
  return ticks;
}

std::string shortened(const std::string& text, std::size_t most) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (begins_character(text[i])) starts.push_back(i);
  }
  if (starts.size() <= most) return text;
  // Cut the middle, because similar names mostly differ at the start or the end.
  return text.substr(0, starts[(most - 1) / 2]) + "…" + text.substr(starts[starts.size() - most / 2]);
}

double text_width(const std::string& text) {
  double width = 0;
  for (const char c : text) {
    const bool wide = static_cast<unsigned char>(c) >= 0xe3 ||
                      std::string_view("mwMW@%&<>=+").find(c) != std::string_view::npos;
    const bool narrow = std::string_view(" .,:;'()-fijlrt").find(c) != std::string_view::npos;
    if (begins_character(c)) width += wide ? 11 : narrow ? 4.2 : c >= 'A' && c <= 'Z' ? 8 : 6.9;
  }
  return width;
}

}  // namespace cleanfold::reports::html
