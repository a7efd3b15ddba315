#include "datasets/formats/workbook.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>
#include <zip.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::int64_t max_part_bytes = 500'000'000;
constexpr std::size_t max_cells = 50'000'000;
constexpr std::size_t max_sheet_columns = 16'384;

using Nodes = std::vector<pugi::xml_node>;

// Writers differ in their namespace prefixes.
std::string_view local_name(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

Nodes children(pugi::xml_node parent, std::string_view name) {
  Nodes found;
  for (const pugi::xml_node node : parent) {
    if (local_name(node.name()) == name) found.push_back(node);
  }
  return found;
}

pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local_name(node.name()) == name; });
}

// The text of a string element, which may consist of runs in several fonts. Its phonetic guide is left out.
std::string text_of(pugi::xml_node string) {
  std::string text = child(string, "t").child_value();
  for (const pugi::xml_node run : children(string, "r")) text += child(run, "t").child_value();
  constexpr std::string_view carriage_return = "_x000D_";
  for (std::size_t at = 0; (at = text.find(carriage_return, at)) != std::string::npos;)
    text.erase(at, carriage_return.size());
  return text;
}

// A cell reference such as "AB12". Column and row count from 1, and are 0 if the reference lacks them.
struct Address {
  std::size_t column = 0;
  std::size_t row = 0;

  explicit Address(std::string_view reference) {
    for (; !reference.empty() && is_upper(reference[0]); reference.remove_prefix(1))
      column = std::min(26 * column + (reference[0] - 'A' + 1), max_sheet_columns + 1);
    std::from_chars(std::to_address(reference.begin()), std::to_address(reference.end()), row);
  }
};

void fill_merged_cells(pugi::xml_node sheet, std::vector<Record>& records) {
  for (const pugi::xml_node merged : children(child(sheet, "mergeCells"), "mergeCell")) {
    const std::vector<std::string> corners = split(merged.attribute("ref").value(), ':');
    if (corners.size() != 2) continue;
    const Address first(corners[0]);
    const auto top = std::ranges::lower_bound(records, first.row, {}, &Record::line);
    if (top == records.end() || top->line != first.row || first.column - 1 >= top->cells.size()) continue;
    const std::size_t last_row = Address(corners[1]).row;
    for (auto record = top + 1; record != records.end() && record->line <= last_row; ++record) {
      if (record->cells.size() < first.column) record->cells.resize(first.column);
      record->cells[first.column - 1] = top->cells[first.column - 1];
    }
  }
}

}  // namespace

class Workbook::Contents {
 public:
  struct Sheet {
    std::string name, part;
    bool hidden;
  };

  explicit Contents(const fs::path& file)
      : source(display_path(file)), archive_(zip_open(file.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
    if (!archive_) damaged("it is cut short, has a password, or is in another format");
    std::map<std::string, std::string> parts;
    const pugi::xml_document relations = parse("xl/_rels/workbook.xml.rels");
    for (const pugi::xml_node relation : relations.document_element()) {
      const std::string target = relation.attribute("Target").value();
      const std::string part = target.starts_with('/') ? target.substr(1) : "xl/" + target;
      const std::string_view type = relation.attribute("Type").value();
      if (type.ends_with("/worksheet")) parts[relation.attribute("Id").value()] = part;
      if (type.ends_with("/sharedStrings")) read_strings(part);
    }
    const pugi::xml_document book = parse("xl/workbook.xml");
    for (const pugi::xml_node sheet : child(book.document_element(), "sheets")) {
      const auto is_id = [](pugi::xml_attribute one) { return local_name(one.name()) == "id"; };
      const auto part = parts.find(sheet.find_attribute(is_id).value());
      const std::string_view state = sheet.attribute("state").as_string("visible");
      if (part != parts.end())
        sheets.push_back({sheet.attribute("name").value(), part->second, state != "visible"});
    }
  }

  pugi::xml_document parse(const std::string& part) const {
    zip_stat_t entry;
    if (zip_stat(archive_.get(), part.c_str(), ZIP_FL_NOCASE, &entry) != 0) damaged("it lacks " + part);
    if (entry.size > max_part_bytes) too_large();
    const std::unique_ptr<zip_file, int (*)(zip_file*)> file(zip_fopen_index(archive_.get(), entry.index, 0),
                                                             zip_fclose);
    std::string text(entry.size, '\0');
    // libzip compares the checksum only when a read meets the end.
    if (char beyond = 0; !file || zip_fread(file.get(), text.data(), text.size()) != std::ssize(text) ||
                         zip_fread(file.get(), &beyond, 1) != 0) {
      damaged(part + " is damaged");
    }
    pugi::xml_document document;
    if (!document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single))
      damaged(part + " is not XML");
    return document;
  }

  Record read_row(pugi::xml_node row, std::size_t line) const {
    Record record{line};
    std::size_t column = 0;
    for (const pugi::xml_node cell : children(row, "c")) {
      column = std::max(column + 1, Address(cell.attribute("r").value()).column);
      if (column > max_sheet_columns) damaged("a row has too many cells");
      const std::string value = value_of(cell, line);
      if (strip(value).empty()) continue;
      record.cells.resize(column);
      record.cells.back() = strip(value);
    }
    return record;
  }

  [[noreturn]] void too_large() const {
    throw InputError(fmt::format("{}: a sheet may have {} unpacked and {} cells; save it as CSV", source,
                                 format_bytes(max_part_bytes), max_cells));
  }

  std::string source;
  std::vector<Sheet> sheets;

 private:
  [[noreturn]] void damaged(std::string_view reason) const {
    throw InputError(
        fmt::format("{}: not a whole .xlsx workbook: {}; save it again, or as CSV", source, reason));
  }

  void read_strings(const std::string& part) {
    const pugi::xml_document strings = parse(part);
    for (const pugi::xml_node string : children(strings.document_element(), "si"))
      strings_.push_back(text_of(string));
  }

  std::string value_of(pugi::xml_node cell, std::size_t line) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    if (type == "inlineStr") return text_of(child(cell, "is"));
    const pugi::xml_text value = child(cell, "v").text();
    std::string text = value.get();
    if (text.empty() && type != "str" && !child(cell, "f").empty()) {
      throw InputError(fmt::format(
          "{}:{}: the formula in {} has never been computed; open the workbook in a spreadsheet and save it",
          source, line, cell.attribute("r").as_string("this row")));
    }
    if (text.empty()) return text;
    if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
    if (type == "s") {
      if (value.as_ullong() >= strings_.size()) damaged("a cell's text is missing");
      return strings_[value.as_ullong()];
    }
    const std::optional<double> number = type == "n" ? read_number(text).with_point : std::nullopt;
    return number ? fmt::format("{}", *number) : text;
  }

  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> strings_;
};

Workbook::Workbook(const fs::path& file) : contents_(std::make_unique<Contents>(file)) {}
Workbook::~Workbook() = default;

std::string Workbook::source() const {
  return contents_->source;
}

std::vector<std::string> Workbook::sheets() const {
  std::vector<std::string> names;
  for (const Contents::Sheet& sheet : contents_->sheets) names.push_back(sheet.name);
  return names;
}

std::vector<std::string> Workbook::filled_sheets() const {
  std::multimap<std::size_t, std::string, std::greater<>> by_size;
  for (const Contents::Sheet& sheet : contents_->sheets) {
    if (sheet.hidden) continue;
    const pugi::xml_document document = contents_->parse(sheet.part);
    std::size_t filled = 0;
    for (const pugi::xml_node row : child(document.document_element(), "sheetData"))
      filled += std::ranges::count_if(children(row, "c"),
                                      [](pugi::xml_node cell) { return !cell.first_child().empty(); });
    if (filled > 0) by_size.emplace(filled, sheet.name);
  }
  std::vector<std::string> names;
  for (const auto& [size, name] : by_size) names.push_back(name);
  return names;
}

Worksheet Workbook::read(const std::string& sheet) const {
  const pugi::xml_document document =
      contents_->parse(std::ranges::find(contents_->sheets, sheet, &Contents::Sheet::name)->part);
  Worksheet found;
  std::size_t line = 0;
  std::size_t cells = 0;
  for (const pugi::xml_node row : children(child(document.document_element(), "sheetData"), "row")) {
    line = std::max<std::size_t>(line + 1, row.attribute("r").as_uint());
    Record record = contents_->read_row(row, line);
    if (record.cells.empty()) continue;
    if (cells += record.cells.size(); cells > max_cells) contents_->too_large();
    found.hidden_rows += row.attribute("hidden").as_bool() ? 1 : 0;
    found.records.push_back(std::move(record));
  }
  fill_merged_cells(document.document_element(), found.records);
  return found;
}

}  // namespace cleanfold::datasets
