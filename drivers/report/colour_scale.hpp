#pragma once

#include <span>
#include <string>

#include "report/image.hpp"

namespace sheaf::report::detail {

/// Dark blue through green to yellow, rising in lightness, as `share` goes from 0 to 1.
Colour colour_of(double share, double light = 1);

/// Colours for the range of a field's finite values.
class ColourScale {
 public:
  explicit ColourScale(std::span<const double> values);

  [[nodiscard]] double share(double value) const;
  /// Grey for what is not finite.
  [[nodiscard]] Colour colour(double value) const;
  /// A labelled bar, 100 wide with its labels, whose top left corner is at (x, y).
  [[nodiscard]] std::string bar(int x, int y, int height) const;

 private:
  double low_;
  double high_;
};

}  // namespace sheaf::report::detail
