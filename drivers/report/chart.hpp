#pragma once

#include <optional>
#include <span>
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

/// A stepped line of the counts of the finite values in 40 equal bins.
Series histogram(std::string name, std::span<const double> values);

/// An SVG chart. Points that the axes cannot show are left out, and long series are thinned.
Html draw(const Chart& chart);

}  // namespace sheaf::report
