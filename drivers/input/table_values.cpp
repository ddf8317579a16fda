#include "input/table_values.hpp"

#include <fmt/format.h>

#include "input/blame.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::input {
namespace {

void append_value(formats::TableColumn& column, const Value& item,
                  const formats::ColumnRequest& request) {
  std::string text = item.is_number() ? fmt::format("{}", item.real()) : item.text();
  if (request.convert) {
    column.integers.push_back(blaming(item, [&] { return request.convert(text); }));
    return;
  }
  if (request.kind == formats::ColumnRequest::Kind::text) {
    column.characters += item.written();
    column.ends.push_back(std::ssize(column.characters));
    return;
  }
  std::erase(text, '_');
  const double number = formats::detail::to_real(text).value_or(NAN);
  if (!std::isfinite(number)) item.fail(formats::detail::not_a_number(item.text()));
  column.numbers.push_back(number);
}

}  // namespace

formats::JoinedTable table_of_values(const Value& values,
                                     const std::vector<formats::ColumnRequest>& requests) {
  std::vector<std::string> names;
  for (const Value& column : values.items()) {
    names.push_back(column.name());
    if (column.items().size() != values.items()[0].items().size()) {
      column.fail(fmt::format("this column and {} differ in length: {} and {}", excerpt(names[0]),
                              column.items().size(), values.items()[0].items().size()));
    }
  }
  formats::JoinedTable loaded{.rows = std::ssize(values.items()[0].items()),
                              .place = values.where()};
  for (const formats::ColumnRequest& request : requests) {
    formats::TableColumn& column = loaded.columns.emplace_back();
    column = {.name = request.name, .found = values.has(request.name)};
    if (column.found) {
      for (const Value& item : values[request.name].items()) append_value(column, item, request);
    } else if (!request.optional) {
      values.fail(fmt::format("there is no column {}; the columns are {}{}", excerpt(request.name),
                              fmt::join(names, ", "), suggest(request.name, names)));
    }
  }
  return loaded;
}

formats::JoinedTable table_of_rows(const Value& place, std::span<const Value> rows,
                                   const std::vector<formats::ColumnRequest>& requests) {
  formats::JoinedTable loaded{.rows = std::ssize(rows), .place = place.where()};
  for (std::size_t c = 0; c < requests.size(); ++c) {
    formats::TableColumn& column = loaded.columns.emplace_back();
    column = {.name = requests[c].name, .found = true};
    for (const Value& row : rows) append_value(column, row.one_or_more()[c], requests[c]);
  }
  return loaded;
}

}  // namespace sheaf::input
