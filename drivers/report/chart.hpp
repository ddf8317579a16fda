#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace sheaf::report {

struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
  bool dashed = false;
  bool points = false;         ///< Dots instead of a line.
  std::vector<double> spread;  ///< If not empty, a band from y - spread to y + spread.
};

struct Chart {
  std::string x_label;
  std::string y_label;
  bool log_y = false;
  std::vector<Series> series;
};

/// An SVG chart. Points that the axes cannot show are left out, and long series are thinned.
Html draw(const Chart& chart);

}  // namespace sheaf::report
