#include "reports/escape.hpp"

#include "reports/numbers.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

TEST(Escape, HtmlKeepsTextOutOfTagsAndAttributes) {
  EXPECT_EQ(html_text("<b title=\"x\" id='y'>&é\x01"), "&lt;b title=&quot;x&quot; id=&#39;y&#39;&gt;&amp;é ");
}

TEST(Escape, MarkdownKeepsTextInItsCellAndOutOfLists) {
  EXPECT_EQ(markdown_text("a|b\n*c* _d_ group_auc [e](f) <i>"),
            R"(a\|b \*c\* \_d\_ group_auc \[e\](f) &lt;i&gt;)");
  EXPECT_EQ(markdown_text("- a"), R"(\- a)");
  EXPECT_EQ(markdown_text("1. is better"), R"(1\. is better)");
  EXPECT_EQ(markdown_text("-0.5 to 1.5"), "-0.5 to 1.5");
  EXPECT_EQ(markdown_text("12"), "12");
}

TEST(Escape, LatexRunsNoCommandAndSetsSignsAsMathematics) {
  EXPECT_EQ(latex_text("\\input{a_b}\n\n50% & $x^2$"),
            R"(\textbackslash{}input\{a\_b\}  50\% \& \$x\textasciicircum{}2\$)");
  EXPECT_EQ(latex_text("[1] --set fold-1 \"a\""), "{[}1{]} -{}-set fold-1 ``a''");
  EXPECT_EQ(latex_text("-0.5 ± 0.1"), R"($-$0.5 $\pm$ 0.1)");
}

TEST(Escape, SpreadsheetsGetNoFormulaAndKeepTheirNumbers) {
  for (const std::string formula : {"=1+1", "+1+1", "-2+3", "@SUM(A1)", "\t=A1", "\r=A1", " =A1", "-ve"})
    EXPECT_EQ(spreadsheet_text(formula), '\'' + formula);
  for (const std::string plain : {"", "-1", "+2.5e-3", "a=b", "p-17", "'quoted"})
    EXPECT_EQ(spreadsheet_text(plain), plain);
}

TEST(Numbers, ShowTwoDigitsAtAnySize) {
  EXPECT_EQ(format_score(0.91249), "0.912");
  EXPECT_EQ(format_score(0), "0.000");
  EXPECT_EQ(format_score(0.000123), "0.00012");
  EXPECT_EQ(format_score(12345.678), "12345.7");
  const Estimate estimate = format_estimate(0.00004, Interval{-0.0031, 0.0032}, true);
  EXPECT_EQ(estimate.value, "+0.0000");
  EXPECT_EQ(estimate.interval, "-0.0031 to +0.0032");
  EXPECT_EQ(format_estimate(NAN, std::nullopt, true).value, "undefined");
}

}  // namespace
}  // namespace cleanfold::test
