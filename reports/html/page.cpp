#include "reports/html/page.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "reports/escape.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::string_view style = R"css(
:root { color-scheme: light; --muted: #59616b; --rule: #d9dde2; --accent: #0072b2; }
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0 auto; padding: 32px 24px; max-width: 1220px; color: #1b1f24; background: #fff;
       font: 15px/1.5 system-ui, Helvetica, Arial, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 30px; line-height: 1.2; }
h2 { display: inline; font-size: 20px; color: #1b1f24; }
section > details { margin: 0; }
section > details[open] { margin-bottom: 30px; }
section > details > summary { margin-bottom: 12px; padding: 4px 0 8px; border-bottom: 1px solid var(--rule); }
h3 { margin: 24px 0 8px; font-size: 15px; }
main { margin-top: 20px; }
header p { margin: 4px 0 10px; color: var(--muted); }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px; font-size: 14px; }
a, summary { color: var(--accent); text-decoration: none; cursor: pointer; }
p, ul { max-width: 62em; }
ul { padding-left: 20px; }
.note, footer { color: var(--muted); font-size: 13.5px; }
footer { margin-top: 44px; }
.verdict, .state { margin: 0 0 10px; padding: 10px 16px; max-width: none; border-left: 4px solid var(--accent);
                   border-radius: 3px; background: #f0f6fa; }
.verdict b { display: block; font-size: 20px; line-height: 1.35; }
.verdict span { display: block; margin-top: 4px; }
.threats li { margin-bottom: 6px; }
.healthy { background: #e2f3ed; border-color: #009e73; }
.warning { background: #fdeec8; border-color: #e69f00; }
.failed { background: #f9d9c7; border-color: #b84a00; }
.pending { background: #f0f1f3; border-color: #9aa1a9; }
.grid { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 8px 22px; align-items: center; margin: 20px 0; }
.grid b, .grid small { display: block; }
.cells { display: flex; flex-wrap: wrap; gap: 5px; }
.cell { flex: 0 1 104px; padding: 4px 8px; border-top-width: 3px; border-top-style: solid; border-radius: 3px;
        font-variant-numeric: tabular-nums; }
.cell small { color: #3d444d; font-size: 11.5px; line-height: 1.35; }
.dense { gap: 2px; }
.dense .cell { flex: 0 0 18px; padding: 0; font-size: 11px; text-align: center; }
.row { display: flex; flex-wrap: wrap; gap: 18px 20px; align-items: flex-start; margin: 14px 0; }
figure { margin: 0; max-width: 100%; break-inside: avoid; }
figure svg { display: block; max-width: 100%; height: auto; }
figcaption, caption { width: 0; min-width: 100%; color: var(--muted); font-size: 13px; line-height: 1.4; }
figcaption { padding: 0 14px 0 52px; }
figure button { padding: 0; border: 0; background: none; color: var(--accent); font: inherit; cursor: pointer; }
.table { max-width: 100%; margin: 0 20px 14px 0; overflow-x: auto; break-inside: avoid; }
table { min-width: 320px; border-collapse: collapse; border-bottom: 1.5px solid #444; font-size: 14px;
        font-variant-numeric: tabular-nums; }
caption { padding-bottom: 6px; text-align: left; }
th, td { padding: 3px 18px 3px 6px; text-align: left; vertical-align: top; white-space: nowrap; }
th { border-top: 1.5px solid #444; border-bottom: 1px solid #444; }
.long { min-width: 16em; white-space: normal; overflow-wrap: anywhere; }
tr:nth-child(odd) td { background: #f6f7f9; }
.cases { display: grid; grid-template-columns: repeat(auto-fill, minmax(132px, 1fr)); gap: 14px; }
.cases.pairs { grid-template-columns: repeat(auto-fill, minmax(270px, 1fr)); }
.case { font-size: 12.5px; line-height: 1.35; overflow-wrap: anywhere; break-inside: avoid; }
.case img { width: 100%; aspect-ratio: 1; object-fit: contain; background: #111; image-rendering: pixelated; }
.pairs img { width: 49%; margin-right: 1%; }
.case .tiles { display: flex; gap: 2px; }
.case .tiles img { min-width: 0; flex: 1 1 0; max-width: 50%; }
.case b { display: block; }
.key { display: inline-block; margin-right: 14px; padding-left: 5px; border-left: 12px solid; line-height: 12px; }
.methods { font: 16px/1.6 Georgia, "Times New Roman", serif; }
details { margin: 10px 0; }
pre { padding: 10px 14px; background: #f6f7f9; font-size: 12.5px; white-space: pre-wrap; overflow-wrap: anywhere; }
.checklist { columns: 26em; column-gap: 3em; max-width: none; padding-left: 2em; font-size: 14px; }
.checklist li { break-inside: avoid; margin-bottom: 3px; }
.checklist i { color: var(--muted); }
@media (max-width: 600px) {
  body { padding: 16px 12px; }
  .grid { grid-template-columns: 1fr; gap: 4px; }
  .table { margin-right: 0; }
  caption { min-width: min(100%, 100vw - 24px); }
  .verdict b { font-size: 17px; }
}
@media print {
  body { padding: 0; zoom: 0.62; max-width: none; }
  nav, figure button, details:not([open]) { display: none; }
  section > details > summary { list-style: none; }
  summary, h3 { break-after: avoid; }
  .table { overflow: visible; }
}
)css";

constexpr std::string_view script = R"js(
const unfold = id => document.getElementById(id)?.firstElementChild?.setAttribute("open", "");
for (const link of document.querySelectorAll('a[href^="#"]'))
  link.addEventListener("click", () => unfold(link.getAttribute("href").slice(1)));
unfold(location.hash.slice(1));
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("section > details:not([open])");
  for (const section of folded) section.open = true;
  addEventListener("afterprint", () => folded.forEach(section => section.open = false), {once: true});
});
for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    const svg = button.closest("figure").querySelector("svg");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(svg)], {type: "image/svg+xml"}));
    link.download = svg.getAttribute("aria-label").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-") + ".svg";
    link.click();
  });
}
)js";

}  // namespace

std::string page(const std::string& title, const std::string& subtitle,
                 const std::vector<Section>& sections) {
  std::string links;
  std::string body;
  for (const auto& [id, heading, inner, is_open] : sections) {
    if (inner.empty()) continue;
    links += fmt::format("<a href=\"#{}\">{}</a>", id, heading);
    body +=
        fmt::format("<section id=\"{}\"><details{}><summary><h2>{}</h2></summary>\n{}</details></section>\n",
                    id, is_open ? " open" : "", heading, inner);
  }
  return fmt::format(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0} · cleanfold</title>
<style>{1}</style>
</head>
<body>
<header><h1>{0}</h1><p>{2}</p><nav>{3}</nav></header>
<main>
{4}</main>
<footer>Made by cleanfold {5}. This file holds ids of samples and may hold their images: share it as you would the data.</footer>
<script>{6}</script>
</body>
</html>
)html",
                     html_text(title), style, html_text(subtitle), links, body, version(), script);
}

}  // namespace cleanfold::reports::html
