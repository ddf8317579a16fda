#include "sheaf/formats/satscan/detail/inequalities.hpp"

#include <cmath>
#include <stdexcept>

#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail {
namespace {

/// Adds a sum of terms such as 2x, -y and 5, times `sign`. Returns false if it is none.
bool add_terms(std::string_view text, double sign, std::array<double, 3>& side) {
  if (text.empty()) return false;
  while (!text.empty()) {
    double factor = sign;
    for (; text.starts_with('+') || text.starts_with('-'); text.remove_prefix(1))
      factor *= text[0] == '-' ? -1 : 1;
    double number = 1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc::result_out_of_range) return false;
    const bool numbered = end != text.data();
    text.remove_prefix(end - text.data());
    if (numbered && (text.starts_with("*x") || text.starts_with("*y"))) text.remove_prefix(1);
    const bool variable = text.starts_with('x') || text.starts_with('y');
    if (!(numbered || variable) || !(std::abs(number) < 1e100)) return false;
    side[variable ? text[0] - 'x' : 2] += (variable ? factor : -factor) * number;
    text.remove_prefix(variable ? 1 : 0);
    if (!text.empty() && text[0] != '+' && text[0] != '-') return false;
  }
  return true;
}

}  // namespace

std::vector<std::array<double, 3>> parse_inequalities(std::string_view text) {
  std::vector<std::array<double, 3>> sides;
  while (!trimmed(text).empty()) {
    const std::string_view given = text.substr(0, text.find(','));
    text.remove_prefix(std::min(given.size() + 1, text.size()));
    std::string plain = lowered(given);
    std::erase_if(plain, is_space);
    const std::string_view one = plain;
    const std::size_t at = one.find_first_of("<>");
    const double sign = at != std::string_view::npos && one[at] == '<' ? 1 : -1;
    std::array<double, 3>& side = sides.emplace_back();
    if (at == std::string_view::npos || !add_terms(one.substr(0, at), sign, side) ||
        !add_terms(one.substr(at + (one.substr(at + 1).starts_with('=') ? 2 : 1)), -sign, side) ||
        (side[0] == 0 && side[1] == 0))
      throw std::invalid_argument("expected an inequality such as y <= 2x + 1, but found " +
                                  excerpt(trimmed(given)));
  }
  return sides;
}

}  // namespace sheaf::formats::detail
