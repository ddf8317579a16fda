#pragma once

// The figures that follow from a record. One that does not apply is NaN.

#include <cmath>

#include "scale/answers.hpp"
#include "scale/record.hpp"

namespace sheaf::scale {

struct Spread {
  double median = NAN;
  double least = NAN;
  double most = NAN;
};

struct Row {
  const Point* point;
  std::string label;
  std::map<std::string, Spread> runs;  ///< By the keys of a Run.
  double seconds = NAN;                ///< The median of the study's phase.
  double size = NAN;
  double speedup = NAN;
  double efficiency = NAN;
  double bytes_per_second = NAN;
  double flops_per_second = NAN;
  double bytes_ceiling = NAN;
  double flops_ceiling = NAN;
};

/// Points that differ only along the study's axis: workers, or size.
struct Curve {
  std::string name;
  std::vector<std::size_t> rows;
  std::vector<double> x;
  double exponent = NAN;  ///< The slope of log time against log x, by least squares.
};

/// Refers to the record, which must outlive it.
struct Analysis {
  explicit Analysis(const Record& measured);

  const Record& record;
  std::vector<Row> rows;  ///< One for each point.
  std::string size_name;
  std::string axis;
  std::vector<Curve> curves;
  Agreement agreement;
};

}  // namespace sheaf::scale
