#pragma once

#include "report/report.hpp"
#include "scale/analysis.hpp"

namespace sheaf::scale {

struct Figure {
  std::string file;
  std::string heading;
  report::Html chart;
  std::string caption;
};

/// Those that have something to show.
std::vector<Figure> draw_figures(const Analysis& analysis);

}  // namespace sheaf::scale
