// What SaTScan's report and tables show of a run, and how they write dates and numbers.

#include <algorithm>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats::detail {

bool SatscanRun::shows_coordinates() const {
  const ScanData& data = input.data;
  const bool measured = !data.network.empty() && !output.shapefile &&
                        std::ranges::all_of(data.network, [](const ScanLink& link) {
                          return link.length.has_value();
                        });
  return data.has_coordinates && !is_purely_temporal(options.analysis) && data.neighbors.empty() &&
         !measured;
}

bool SatscanRun::has_no_llr() const {
  return options.model == ScanModel::permutation ||
         options.adjust.trend == ScanTrendAdjustment::stratified;
}

bool SatscanRun::has_relative_risk() const {
  return options.model == ScanModel::poisson || options.model == ScanModel::bernoulli;
}

bool SatscanRun::has_population() const {
  return options.model == ScanModel::bernoulli ||
         (options.model == ScanModel::poisson && !is_purely_temporal(options.analysis));
}

std::string SatscanRun::date(std::int64_t time, ScanDuration::Unit precision) const {
  if (input.generic_times) return std::to_string(time);
  const std::chrono::year_month_day day = std::chrono::sys_days(std::chrono::days(time));
  std::string text = std::to_string(static_cast<int>(day.year()));
  if (precision != ScanDuration::Unit::year)
    text += fmt::format("/{}", static_cast<unsigned>(day.month()));
  if (precision == ScanDuration::Unit::day)
    text += fmt::format("/{}", static_cast<unsigned>(day.day()));
  return text;
}

std::array<std::string, 2> SatscanRun::dates(const ScanCluster& cluster) const {
  const auto [first, last] = input.times_of(result.plan, cluster);
  const ScanDuration::Unit precision =
      cluster.everywhere ? output.precision : ScanDuration::Unit::day;
  std::array texts{date(first, precision), date(last, precision)};
  if (options.analysis != ScanAnalysis::seasonal) return texts;
  for (std::string& text : texts) text.erase(0, text.find('/') + 1);  // the year
  return texts;
}

std::string satscan_number(double value, int digits) {
  if (value == 0) return "0";
  const double size = std::abs(value);
  const int zeros = size < 1 && digits > 0 ? static_cast<int>(std::ceil(-std::log10(size))) - 1 : 0;
  return fmt::format("{:.{}f}", value, digits + zeros);
}

}  // namespace sheaf::formats::detail
