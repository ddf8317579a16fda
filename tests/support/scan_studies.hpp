#pragma once

#include <cmath>

#include "sheaf/solvers/scan/detail/channels.hpp"
#include "sheaf/solvers/scan/detail/draws.hpp"

namespace sheaf::test {

inline double x_log(double x, double y) { return x > 0 ? x * std::log(x / y) : 0; }

/// A, B, C and so on, at 0, 1, 3, 7 and so on.
inline ScanData line(const std::vector<double>& cases, const std::vector<double>& others,
                     bool controls = false) {
  ScanData data;
  for (int i = 0; i < std::ssize(cases); ++i) {
    data.locations.push_back({std::string(1, static_cast<char>('A' + i)), {std::exp2(i) - 1}});
    data.cases.push_back({i, cases[i]});
    (controls ? data.controls : data.population).push_back({i, others[i]});
  }
  return data;
}

inline ScanData equal_places(const std::vector<double>& cases) {
  return line(cases, std::vector<double>(cases.size(), 100));
}

/// The data or a replicate: what varies, by set, interval and site.
class Cells {
 public:
  Cells(const detail::ScanStudy& study, int replicate) : study_(study), channels_(study) {
    if (replicate < 0) {
      table_ = detail::varying_table(study);
      return;
    }
    std::vector<double> run(channels_.table_size * detail::replicate_run);
    detail::draw_tables(study, replicate, 1, run, {});
    for (std::size_t i = 0; i < run.size(); i += detail::replicate_run) table_.push_back(run[i]);
  }

  [[nodiscard]] double at(int set, int interval, int site, int channel) const {
    const auto from = [&](int row) {
      const std::int64_t cell = (site * study_.sets() + set) * channels_.varying + channel;
      return row < channels_.rows ? table_[row * channels_.row_size + cell] : 0;
    };
    return from(interval - study_.first_reached) - from(interval - study_.first_reached + 1);
  }

 private:
  const detail::ScanStudy& study_;
  detail::Channels channels_;
  std::vector<double> table_;
};

}  // namespace sheaf::test
