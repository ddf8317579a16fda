#include "problems/table_section.hpp"

#include <fmt/format.h>

#include "input/table_values.hpp"

namespace sheaf::drivers {
namespace {

const input::Names<char>& separator_names() {
  static const input::Names<char> names{
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"pipe", '|'}, {"space", ' '}}};
  return names;
}

const input::Names<char>& decimal_names() {
  static const input::Names<char> names{{{"point", '.'}, {"comma", ','}}};
  return names;
}

formats::TableOptions read_options(const input::Value& section) {
  formats::TableOptions options;
  if (section.has("missing")) {
    for (const auto& marker : section["missing"].one_or_more())
      options.missing.push_back(marker.text());
  }
  if (section.has("rows")) {
    const input::Value& rows = section["rows"];
    if (rows.has("from")) options.first_row = rows["from"].integer();
    if (rows.has("to")) options.last_row = rows["to"].integer();
    if (options.last_row && *options.last_row < options.first_row)
      rows.fail(
          fmt::format("'to' is less than 'from': {} and {}", *options.last_row, options.first_row));
  }
  if (section.has("separator"))
    options.separator = separator_names().value(section["separator"].text());
  if (section.has("decimal")) options.decimal = decimal_names().value(section["decimal"].text());
  if (section.has("header")) options.header = section["header"].boolean();
  return options;
}

formats::JoinedTable read_object(run::Job& job, const input::Value& section,
                                 const std::vector<formats::ColumnRequest>& requests) {
  section.refuse({"separator", "decimal", "header"},
                 "this is for files, not for a table in memory");
  const input::Value& given = section["file"];
  formats::JoinedTable table = (*given.object<run::TableObject>())(requests, read_options(section),
                                                                   job.file_progress("read"));
  for (const formats::TableColumn& column : table.columns) {
    job.require_same_data(given, as_bytes(std::span(column.numbers)));
    job.require_same_data(given, as_bytes(std::span(column.integers)));
    job.require_same_data(given, as_bytes(std::span(column.characters)));
  }
  return table;
}

}  // namespace

bool names_no_file(const input::Value& section) {
  return section.has("values") ||
         (section.has("file") && section["file"].object<run::TableObject>() != nullptr);
}

std::vector<input::Key> table_keys(std::vector<input::Key> own, const std::string& starter,
                                   bool texts) {
  using namespace input;
  own.insert(own.begin(),
             either("file", "A table such as CSV or TSV, or several to read one after another",
                    {path("", ""), list("", "", path("", "")).at_least(1)})
                 .example("data.csv"));
  own.insert(
      own.end(),
      {map("values",
           fmt::format("Instead of a file: short columns{}, by name", texts ? "" : " of numbers"),
           list("", "", texts ? text("", "") : real("", "")).at_least(1))
           .at_least(1)
           .example("{x: [0, 1], y: [2, 3]}"),
       either("missing", "Values that stand for no value, besides empty fields and NA",
              {text("", ""), list("", "", text("", ""))})
           .example("[-99.99]"),
       section("rows",
               "The data rows to read from each file, counted from 1 before any are dropped",
               {integer("from", "The first row").at_least(1).example("1"),
                integer("to", "The last row").at_least(1).example("1500")}),
       choice("separator", "Between fields; found from the file if not given",
              separator_names().all())
           .example("comma"),
       choice("decimal", "The decimal mark; giving it allows thousands marks",
              decimal_names().all())
           .example("point"),
       boolean("header", "Whether a row names the columns; found from the file if not given")
           .example("true")});
  if (!starter.empty()) {
    input::Key& values = *std::ranges::find(own, "values", &Key::name);
    values = std::move(values).starter(starter);
  }
  return own;
}

void refuse_table_keys(const input::Value& section, std::initializer_list<const char*> own,
                       const std::string& cause) {
  section.refuse(own, cause);
  section.refuse({"missing", "rows", "separator", "decimal", "header"}, cause);
}

formats::ColumnNames column_names(const input::Value& section,
                                  std::initializer_list<const char*> roles) {
  formats::ColumnNames names;
  for (const char* role : roles) {
    if (section.has(role)) names[role] = section[role].text();
  }
  return names;
}

formats::TableSource table_source(run::Job& job, const input::Value& section) {
  return [&job, &section](const auto& requests, const formats::RowShare& share) {
    if (section.has("values")) {
      refuse_table_keys(section, {"file"}, "this is for files; leave it out, or 'values'");
      return input::table_of_values(section["values"], requests);
    }
    if (!section.has("file"))
      section.fail("the key 'file' is missing; it takes a path, or a list of paths");
    formats::JoinedTable table = names_no_file(section)
                                     ? read_object(job, section, requests)
                                     : formats::table_files(job.files(section["file"]),
                                                            read_options(section))(requests, share);
    job.note_all(std::exchange(table.notes, {}));  // at once, since they may explain a refusal
    return table;
  };
}

}  // namespace sheaf::drivers
