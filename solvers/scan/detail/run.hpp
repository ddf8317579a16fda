#pragma once

// A run of replicates while it is drawn, and where its draws go.

#include <bit>
#include <functional>

#include "sheaf/solvers/scan/detail/channels.hpp"
#include "sheaf/solvers/scan/detail/stream.hpp"

namespace sheaf::detail {

inline double fraction_of(double part, double whole) {
  return part < whole ? part / whole : part > 0 ? 1 : 0;
}

using RunLanes = std::array<std::uint32_t, replicate_run>;

/// A run's draws go to one of these two.
template <class T>
struct DrawnTable {
  T* cells;

  void add(std::int64_t position, double value) const { cells[position] += static_cast<T>(value); }
  void add(std::int64_t position, const RunLanes& counts) const {
    for (int l = 0; l < replicate_run; ++l) cells[position + l] += static_cast<T>(counts[l]);
  }
};

struct DrawnList {
  int run;
  std::vector<DrawnCount> list{};

  void add(std::int64_t position, double count) {
    list.push_back({static_cast<std::uint32_t>(position), static_cast<int>(count)});
  }
  void add(std::int64_t position, const RunLanes& counts) {
    std::uint32_t filled = 0;
    for (int l = 0; l < replicate_run; ++l) filled |= counts[l] > 0 ? 1U << l : 0;
    for (; filled != 0; filled &= filled - 1)
      add(position + std::countr_zero(filled), counts[std::countr_zero(filled)]);
  }
};

/// The replicates of one run, of one data set. Each has a lane.
template <class Drawn>
class DrawnRun {
 public:
  DrawnRun(const ScanStudy& whole, int number, int first, int count, Drawn& drawn,
           const std::function<bool()>& check)
      : study(whole),
        set(whole.set(number)),
        binomial(whole.log_factorials),
        lanes(count),
        goes_on(check),
        channels_(whole),
        start_(std::int64_t{number} * channels_.varying),
        drawn_(drawn) {
    for (int l = 0; l < replicate_run; ++l) states[l] = first_state(whole, first + l, number);
  }

  void add(int lane, int interval, int site, int channel, double value) const {
    if (const std::int64_t at = cell(interval, site); at >= 0)
      drawn_.add(at + channel * replicate_run + lane, value);
  }

  void add_cases(int lane, int interval, int site, int count) const {
    if (count == 0) return;
    add(lane, interval, site, 0, count);
    if (of_trends_) add(lane, interval, site, 1, 1.0 * interval * count);
  }

  void add_cases(int interval, int site, const RunLanes& counts) const {
    const std::int64_t at = cell(interval, site);
    if (at < 0) return;
    drawn_.add(at, counts);
    for (int l = 0; l < replicate_run && of_trends_; ++l)
      drawn_.add(at + replicate_run + l, 1.0 * interval * counts[l]);
  }

  const ScanStudy& study;
  const StudySet& set;
  Binomial binomial;
  int lanes;  ///< Those that are wanted. The others must get no cases.
  /// To be called now and then. Once it is false, the draws are of no use.
  const std::function<bool()>& goes_on;
  RunLanes states{};  ///< Of each lane's stream.

 private:
  /// Where the lanes of a cell's first channel start. Negative if no window reaches it.
  [[nodiscard]] std::int64_t cell(int interval, int site) const {
    const std::int64_t row = of_trends_ ? 0 : interval - study.first_reached;
    return row < 0 ? -1 : (start_ + row * channels_.row_size + site * site_size_) * replicate_run;
  }

  Channels channels_;
  bool of_trends_ = study.options.analysis == ScanAnalysis::trends;
  std::int64_t site_size_ = std::int64_t{study.sets()} * channels_.varying;
  std::int64_t start_;
  Drawn& drawn_;
};

}  // namespace sheaf::detail
