#pragma once

// Replicates that shuffle: the permutation model, and those with values.

#include <algorithm>
#include <numeric>

#include "sheaf/solvers/scan/detail/run.hpp"

namespace sheaf::detail {

/// Within each stratum, each case takes the interval, or the outcome, of another.
template <class Drawn>
class Shuffle {
 public:
  explicit Shuffle(const DrawnRun<Drawn>& run) : run_(run) {}

  void draw(int lane, Stream stream) {
    const std::vector<StudySet::Case>& rows = set_.case_rows;
    for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
      keys_.clear();
      for (; end < rows.size() && rows[end].stratum == rows[first].stratum; ++end) {
        for (int k = 0; k < rows[end].count; ++k) {
          const auto draw = std::bit_cast<std::uint32_t>(static_cast<float>(stream.next()));
          keys_.push_back(std::uint64_t{draw} << 32U | end);
        }
      }
      // By the draw alone, so that equal draws fall as they do in a SaTScan with the same
      // std::sort.
      if (!sort_unless_tied()) {
        std::sort(keys_.begin(), keys_.end(),
                  [](std::uint64_t a, std::uint64_t b) { return (a | 0xffffffffU) < b; });
      }
      for (std::size_t row = first, j = 0; row < end; ++row) {
        for (int k = 0; k < rows[row].count; ++k) place(lane, rows[row], keys_[j++] & 0xffffffffU);
      }
    }
  }

 private:
  /// Uniform draws sort far faster by buckets. Returns false, and leaves the keys alone, if the
  /// order of two equal ones matters, or is likely to.
  bool sort_unless_tied() {
    const auto count = static_cast<double>(keys_.size());
    const double reached =
        set_.outcomes.empty() ? 1 - 1.0 * study_.first_reached / study_.intervals : 1;
    if (count < 32 || count * count * std::min(2 * reached, 1.0) > 7e7) return false;
    const auto bucket = [&](std::uint64_t key) {
      return static_cast<std::size_t>(std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32U)) *
                                      4 * count);
    };
    starts_.assign(4 * keys_.size() + 2, 0);
    for (const std::uint64_t key : keys_) ++starts_[bucket(key) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sorted_.resize(keys_.size());
    for (const std::uint64_t key : keys_) sorted_[starts_[bucket(key)]++] = key;
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      for (std::size_t j = i; j > 0 && sorted_[j] < sorted_[j - 1]; --j)
        std::swap(sorted_[j], sorted_[j - 1]);
    }
    const auto counts = [&](std::uint64_t key) {
      return !set_.outcomes.empty() ||
             set_.case_rows[key & 0xffffffffU].interval >= study_.first_reached;
    };
    const auto tied = [&](std::uint64_t a, std::uint64_t b) {
      return (a ^ b) >> 32U == 0 && (counts(a) || counts(b));
    };
    if (std::ranges::adjacent_find(sorted_, tied) != sorted_.end()) return false;
    keys_.swap(sorted_);
    return true;
  }

  void place(int lane, const StudySet::Case& own, std::size_t other) const {
    if (set_.outcomes.empty())
      return run_.add(lane, set_.case_rows[other].interval, own.site, 0, 1);
    const auto [value, censored] = set_.outcomes[other];
    if (study_.options.model == ScanModel::normal)
      return run_.add(lane, own.interval, own.site, 0, value);
    if (study_.options.model != ScanModel::exponential)
      return run_.add(lane, own.interval, own.site, static_cast<int>(value), 1);
    run_.add(lane, own.interval, own.site, 0, censored ? 0 : 1);
    run_.add(lane, own.interval, own.site, 1, value);
  }

  const DrawnRun<Drawn>& run_;
  const ScanStudy& study_ = run_.study;
  const StudySet& set_ = run_.set;
  std::vector<std::uint64_t> keys_;  ///< A draw, and then the row that drew it.
  std::vector<std::uint64_t> sorted_;
  std::vector<int> starts_;
};

}  // namespace sheaf::detail
