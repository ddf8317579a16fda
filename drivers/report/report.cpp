#include "report/report.hpp"

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::report {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #f4f5f7;
       max-width: 1180px; margin: 0 auto; padding: 16px 20px }
h1 { font-size: 22px; overflow-wrap: anywhere }
h2, summary { font-size: 16px; font-weight: 600; margin: 0 0 10px }
main { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)) }
section, .note, .failure { background: #fff; border: 1px solid #dde1e6; border-radius: 6px; padding: 14px }
.note { border-left: 5px solid #d99a00 }
.failure { border-left: 5px solid #c62828 }
svg { display: block; width: 100%; max-height: 460px; font-size: 13px }
figure { margin: 0 }
figcaption { color: #5a6472; font-size: 13px; margin-top: 6px }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td { padding: 3px 12px 3px 0; border-top: 1px solid #eceef1; overflow-wrap: anywhere }
td:first-child { color: #5a6472; overflow-wrap: break-word }
.wide { grid-column: 1 / -1; overflow-x: auto }
.wide h2::first-letter { text-transform: uppercase }
.wide td:not(:last-child) { white-space: nowrap }
th { padding: 3px 12px 3px 0; text-align: left }
.body-view .controls { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center; margin-bottom: 8px }
.body-view .stage { position: relative; height: min(70vh, 620px); touch-action: none; cursor: grab }
.body-view canvas { position: absolute; width: 100%; height: 100% }
pre { font-size: 13px; overflow: auto; margin: 0 }
)";

std::string table_markup(const Table& rows, bool headed) {
  std::string markup = "<table>\n";
  for (const auto& row : rows) {
    const char* tag = headed && &row == rows.data() ? "th" : "td";
    markup += "<tr>";
    for (const std::string& cell : row) markup += fmt::format("<{0}>{1}</{0}>", tag, escape(cell));
    markup += "</tr>\n";
  }
  return markup + "</table>";
}

}  // namespace

std::string escape(std::string_view text) { return formats::detail::escape_markup(text); }

void Report::add_message(std::string_view text, bool failure) {
  messages_ += fmt::format("<p class=\"{}\">{}</p>\n", failure ? "failure" : "note", escape(text));
}

void Report::add_figure(std::string_view heading, const Html& figure, std::string_view caption) {
  cards_ +=
      fmt::format("<section><h2>{}</h2><figure>{}<figcaption>{}</figcaption></figure></section>\n",
                  escape(heading), figure.markup, escape(caption));
}

void Report::add_table(std::string_view heading, const Table& rows) {
  cards_ +=
      fmt::format("<section><h2>{}</h2>{}</section>\n", escape(heading), table_markup(rows, false));
}

void Report::add_leading_table(std::string_view heading, const Table& rows) {
  cards_.insert(0, fmt::format("<section class=\"wide\"><h2>{}</h2>{}</section>\n", escape(heading),
                               table_markup(rows, true)));
}

void Report::add_wide_figure(std::string_view heading, const Html& figure,
                             std::string_view caption) {
  cards_ += fmt::format(
      "<section "
      "class=\"wide\"><h2>{}</h2><figure>{}<figcaption>{}</figcaption></figure></section>\n",
      escape(heading), figure.markup, escape(caption));
}

void Report::add_wide_table(std::string_view heading, const Table& rows) {
  cards_ += fmt::format("<section class=\"wide\"><h2>{}</h2>{}</section>\n", escape(heading),
                        table_markup(rows, true));
}

void Report::add_listing(std::string_view heading, std::string_view text) {
  cards_ +=
      fmt::format("<section><details><summary>{}</summary><pre>{}</pre></details></section>\n",
                  escape(heading), escape(text));
}

std::string Report::page(std::string_view title) const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}<main>
{3}</main></body></html>
)",
                     escape(title), style, messages_, cards_);
}

}  // namespace sheaf::report
