#pragma once

#include <vector>

#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf::detail {

/// Finds the few sites near a centre without a look at the rest. They lie in strips across one
/// axis, as wide as the reach, and within a strip in order along another.
class SiteStrips {
 public:
  SiteStrips() = default;
  /// It stays empty unless no centre has more than an eighth of the sites near it.
  SiteStrips(const std::vector<ScanPoint>& points, const std::vector<ScanPoint>& centers,
             double reach);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// No centre has more sites than this near it.
  [[nodiscard]] std::int64_t most_near() const { return most_near_; }
  [[nodiscard]] double bytes() const {
    return static_cast<double>(sizeof(Entry) * entries_.size());
  }

  /// Calls body(site) for those within the reach, and for some beyond it.
  template <class Body>
  void each_near(const ScanPoint& center, const Body& body) const {
    for (const auto& [begin, end] : ranges_near(center)) {
      for (std::int64_t k = begin; k < end; ++k) body(entries_[k].site);
    }
  }

 private:
  struct Entry {
    double along;
    int site;
  };

  [[nodiscard]] std::int64_t strip_of(const ScanPoint& point) const;
  [[nodiscard]] std::array<std::array<std::int64_t, 2>, 3> ranges_near(
      const ScanPoint& center) const;

  int across_ = 0;
  int along_ = 1;
  double origin_ = 0;
  double reach_ = 0;
  double width_ = 0;
  std::vector<Entry> entries_;
  std::vector<std::int64_t> starts_;  ///< Of each strip, and then the end.
  std::int64_t most_near_ = 0;
};

}  // namespace sheaf::detail
