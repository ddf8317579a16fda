#pragma once

#include <optional>

#include "sheaf/solvers/gp/model.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf::detail {

/// The two inputs that are a place on the Earth.
struct PlaceColumns {
  int latitude;
  int longitude;
  double middle = 0;  ///< The longitude of the data's mean direction.

  /// Checks the places, and appends their three coordinates in metres. Longitudes are moved by
  /// whole turns to lie about the middle, so that a trend has no jump among the data.
  void add_coordinates(GpPoints& points) const;
};

/// Throws std::invalid_argument unless the data have one latitude and one longitude, or neither.
[[nodiscard]] std::optional<PlaceColumns> find_place(const GpData& data);

/// For data without a place, whose plain numbers look like one.
void note_undeclared_place(const GpData& data, Notes& notes);

}  // namespace sheaf::detail
