#include "base/json.hpp"
#include "datasets/formats/csv_records.hpp"
#include "datasets/formats/table_file.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using Csv = Loading;

TEST_F(Csv, GivesTheCleanResultHoweverItWasSaved) {
  const std::string clean = "a,b,label\n1.5,-2,café\n0.25,1234.5,tea\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("a\tb\tlabel\r\n1.5\t-2\tcaf\xe9\r\n0.25\t1234.5\ttea\r\n"))
    utf16 += {c, '\0'};
  for (const std::string& text : std::vector<std::string>{
           clean,
           utf16,
           "\xef\xbb\xbf" + clean,
           "Export of May, second try\n\n" + clean,
           "label,,\n,,\n" + clean,
           "a;b;label\n1,5;-2;café\n0,25;1.234,5;tea",
           "sep=;\na;b;label\n1,5;\u22122;café\n0,25;1\u00a0234,5;tea\n",
           "a,b,label\n\"1,5\",-2,café\n\"0,25\",\"1234,5\",tea\n",
           "a,b,label\r\r1.5,-2,café\r,,\r.25,\"1,234.5\",tea\r\r",
           " A , B , Label \n +1.5 , -2 , \"café\" \n2.5E-1,1234.5,tea\u00a0\n",
           ",a,b,label\n0,1.5,-2,café\n1,0.25,1234.5,tea\n",
           "Unnamed: 0,a,b,label,,\n0,1.5,-2,café,,\n1,0.25,1234.5,tea\n",
           "a|b|label\n1.5|-2|café\na|b|label\n0.25|1234.5|tea\n",
       }) {
    SCOPED_TRACE(text);
    const Dataset dataset = load(csv(text));
    EXPECT_THAT(values(dataset), ElementsAre(1.5, -2, 0.25, 1234.5));
    EXPECT_THAT(dataset.samples.classes, ElementsAre("café", "tea"));
    EXPECT_THAT(dataset.samples.ids, ElementsAre("0", "1"));
  }
}

TEST_F(Csv, SettlesThousandsOnlyWhereTheFileShowsHow) {
  EXPECT_THAT(values(load(csv("a;label\n1,234;x\n2;y\n"))), ElementsAre(1.234F, 2));
  EXPECT_THAT(values(load(csv("a,label\n\"1,234\",x\n2.5,y\n"))), ElementsAre(1234, 2.5));
  EXPECT_THAT(errors(csv("a,label\n\"1,234\",x\n2,y\n")),
              HasSubstr("is 1234 with a decimal point and 1.234"));
  EXPECT_THAT(errors(csv("a;label\n1.234;x\n2,5;y\n")), HasSubstr("t.csv:2: column \"a\": \"1.234\" is"));
}

TEST_F(Csv, ReportsBrokenStructureByLine) {
  EXPECT_THAT(errors(csv("a,label\n1,\"x\ny\"\n\n2\n3,5,y\n4,z\n")),
              AllOf(HasSubstr("t.csv:5: expected 2 cells"), HasSubstr("t.csv:6: expected 2 cells")));
  EXPECT_THAT(errors(csv("a,label\n1,\"x\n2,\"y\"\n")), HasSubstr("t.csv:2: a cell opens with a quote"));
  EXPECT_THAT(errors(csv("a,label\n1,x\n2,y\nTotal,3\n")), HasSubstr("looks like a summary"));
  EXPECT_THAT(errors(csv("\n")), HasSubstr("the file is empty"));
  EXPECT_THAT(errors(csv("a,label\n")), HasSubstr("no samples"));
  EXPECT_THAT(errors(csv("sep=,\na" + std::string(max_columns, ','))), HasSubstr("which is the limit"));
}

TEST_F(Csv, ReadsCsvSpectrum) {
  CLEANFOLD_NEEDS_DATA();
  int files = 0;
  for (const auto& entry : fs::directory_iterator(test::data_dir() / "formats/csv/csvs")) {
    if (entry.path().extension() != ".csv") continue;
    SCOPED_TRACE(entry.path());
    const Table table = read_table(entry.path(), {}, problems).table;
    const Json expected =
        read_json(test::data_dir() / "formats/csv/json" / entry.path().filename().replace_extension(".json"));
    ASSERT_EQ(table.rows(), expected.size());
    ASSERT_EQ(table.names().size(), expected[0].size());
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t column = 0; column < table.names().size(); ++column) {
        std::string cell = expected[row].at(table.names()[column]);
        std::erase(cell, '\r');
        EXPECT_EQ(table.cell(row, column), cell);
      }
    }
    ++files;
  }
  EXPECT_EQ(files, 11);
}

}  // namespace
}  // namespace cleanfold::test
