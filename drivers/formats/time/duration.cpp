#include <array>
#include <cmath>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/times.hpp"

namespace sheaf::formats {

std::int64_t parse_duration(std::string_view text) {
  using namespace detail;
  const std::size_t split = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> count = split == 0 ? std::nullopt : to_real(text.substr(0, split));
  const std::string word = " " + lowered(trimmed(text.substr(split))) + " ";
  constexpr std::array<std::pair<std::string_view, double>, 5> units{
      {{" ms millisecond milliseconds ", 1e6},
       {" s sec secs second seconds ", 1e9},
       {" min mins minute minutes ", 60e9},
       {" h hr hrs hour hours ", 3600e9},
       {" d day days ", 86400e9}}};
  for (const auto& [names, unit] : units) {
    if (count && names.find(word) != std::string_view::npos)
      return std::llround(std::min(*count * unit, 9e18));
  }
  throw std::invalid_argument(excerpt(text) +
                              " is not a duration such as 30 seconds, 5 minutes, 2 hours or 1 day");
}

}  // namespace sheaf::formats
