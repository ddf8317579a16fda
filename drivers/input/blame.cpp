#include "input/blame.hpp"

#include <sstream>

namespace sheaf::input {

void blame(const Value& value, const DataError& error, const Origin& origin) try {
  if (origin) origin(error);
  const Value* place = &value;
  std::istringstream keys(error.subject());
  for (std::string key; std::getline(keys, key, '.');) {
    if (!place->has(key)) place->fail(error.what());
    place = &(*place)[key];
  }
  for (const std::int64_t index : error.position()) {
    // A section that holds its own kind, as a kernel does, has them in its one nested list.
    const auto nested = std::ranges::find_if(place->items(), &Value::nests);
    const Value& list = nested != place->items().end() ? *nested : *place;
    if (list.type() == Key::Type::section || index >= std::ssize(list.items())) break;
    place = &list.items()[index];
  }
  place->fail(error.what());
} catch (const Error& placed) {
  if (error.subject() == too_large) throw TooLarge(placed);
  throw;
}

}  // namespace sheaf::input
