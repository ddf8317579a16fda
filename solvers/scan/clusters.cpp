#include "sheaf/solvers/scan/detail/clusters.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "sheaf/solvers/scan/detail/distance.hpp"
#include "sheaf/solvers/scan/detail/reach.hpp"

namespace sheaf::detail {
namespace {

bool apart(const TimeWindow& a, const TimeWindow& b) {
  return a.last + 1 < b.first || b.last + 1 < a.first;
}

/// A candidate's circle, ellipse or part of a network.
class Window {
 public:
  Window(const ScanStudy& study, const Candidate& candidate)
      : study_(study),
        candidate_(candidate),
        center_(study.centers[candidate.list / study.shape_count()]),
        shape_(study.shapes[candidate.list % study.shape_count()]) {
    if (!study.follows_paths()) {
      edge_ = place(candidate.last_site);
      return;
    }
    covered_ = sites_of(members_of(study, candidate));
    std::ranges::sort(covered_);
  }

  [[nodiscard]] const Candidate& candidate() const { return candidate_; }

  /// Lists its sites, for the tests of all that come after it.
  void accept() {
    if (study_.follows_paths()) return;
    covered_ = sites_of(places_within(study_, candidate_.list, {reach(), study_.sites()}));
  }

  /// Of one that is accepted.
  [[nodiscard]] bool rules_out(const Window& later, ScanOverlap overlap) const {
    switch (overlap) {
      case ScanOverlap::none:
        return meets(later);
      case ScanOverlap::no_center_in_other:
        return holds_center_of(later) || later.holds_center_of(*this);
      case ScanOverlap::no_center_in_likelier:
        return holds_center_of(later);
      case ScanOverlap::no_likelier_center:
        return later.holds_center_of(*this);
      case ScanOverlap::no_mutual_centers:
        return holds_center_of(later) && later.holds_center_of(*this);
      case ScanOverlap::any:
        break;
    }
    return false;
  }

 private:
  [[nodiscard]] SitePlace place(int site) const { return place_of(study_, candidate_.list, site); }
  [[nodiscard]] bool is_circle() const { return candidate_.list % study_.shape_count() == 0; }
  /// SaTScan's margin, unless the unit is so large that it would take in sites well off the edge.
  [[nodiscard]] double reach() const { return edge_.first + std::min(1e-9, 1e-6 * edge_.first); }
  [[nodiscard]] bool holds(int site) const {
    return study_.follows_paths() ? std::ranges::binary_search(covered_, site)
                                  : place(site) <= edge_;
  }
  /// Holds it, or passes through it.
  [[nodiscard]] bool covers(int site) const { return place(site).first <= reach(); }

  /// Whether they share a site, or one is a circle that covers a member of the other. Of two
  /// circles, that is the one with more sites.
  [[nodiscard]] bool meets(const Window& later) const {
    const auto any_held = [&](std::span<const int> sites) {
      return std::any_of(sites.rbegin(), sites.rend(), [&](int s) { return later.holds(s); });
    };
    const std::span<const int> members = std::span(covered_).first(candidate_.sites);
    if (study_.follows_paths()) return any_held(members);
    if (scan_distance(center_, later.center_) >
        (reach() * shape_.ratio + later.reach() * later.shape_.ratio) * (1 + 1e-6))
      return false;
    if (holds(later.candidate_.last_site)) return true;
    if (is_circle() && (!later.is_circle() || later.candidate_.sites < candidate_.sites))
      return any_held(covered_);
    if (!later.is_circle()) return any_held(members);
    return std::any_of(members.rbegin(), members.rend(), [&](int s) { return later.covers(s); });
  }

  /// In single precision, as SaTScan has it, so that a centre on the edge is inside.
  [[nodiscard]] bool holds_center_of(const Window& other) const {
    if (study_.follows_paths()) return holds(other.candidate_.first_site);
    const auto from = [&](const ScanPoint& point) {
      return static_cast<float>(scan_distance(point, other.center_));
    };
    const auto radius = static_cast<float>(edge_.first);
    if (is_circle()) return from(center_) <= radius;
    const double to_focus = edge_.first * std::sqrt(shape_.ratio * shape_.ratio - 1);
    const double x = to_focus * std::cos(shape_.angle);
    const double y = to_focus * std::sin(shape_.angle);
    return from({center_[0] + x, center_[1] + y}) + from({center_[0] - x, center_[1] - y}) <=
           2 * radius * static_cast<float>(shape_.ratio);
  }

  const ScanStudy& study_;
  Candidate candidate_;
  const ScanPoint& center_;
  const WindowShape& shape_;
  SitePlace edge_;
  std::vector<int> covered_;  ///< Nearest first, so its members lead; along paths, by number.
};

}  // namespace

// Of equals, the one with fewer sites, then that whose nearest site is first by id, then that whose
// centre is first by coordinates. What is still level is one centre at two times, which std::sort
// orders; it gets them as it does in SaTScan.
std::vector<Candidate> ranked(const ScanStudy& study, std::vector<Candidate> candidates) {
  const auto center_key = [&](const Candidate& c) {
    const int center = c.list < 0 ? -1 : c.list / study.shape_count();
    const bool placed = center >= 0 && !study.follows_paths();
    return std::tuple(center < 0, placed ? study.centers[center] : ScanPoint{}, center);
  };
  std::ranges::stable_sort(candidates, {}, center_key);
  std::vector<int> id_order(study.sites());
  for (int r = 0; r < study.sites(); ++r) id_order[study.draw_order[r]] = r;
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t c) { return candidates[c].llr; });
  std::vector<double> level(candidates.size());  // the best score of each one's equals
  double top = order.empty() ? 0 : candidates[order[0]].llr;
  for (const std::size_t c : order) {
    if (candidates[c].llr < top - llr_tie(study, top)) top = candidates[c].llr;
    level[c] = top;
  }
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    if (level[a] != level[b]) return level[a] > level[b];
    const auto key = [&](const Candidate& c) {
      return std::tuple(c.list < 0 ? 0 : c.sites, id_order[c.first_site], center_key(c));
    };
    return key(candidates[a]) < key(candidates[b]);
  });
  std::vector<Candidate> sorted(order.size());
  std::ranges::transform(order, sorted.begin(), [&](std::size_t c) { return candidates[c]; });
  return sorted;
}

std::vector<SitePlace> members_of(const ScanStudy& study, const Candidate& candidate) {
  if (candidate.list >= 0)
    return places_of_window(study, candidate.list, candidate.sites, candidate.last_site);
  std::vector<SitePlace> all;
  all.reserve(study.draw_order.size());
  for (const int site : study.draw_order) all.emplace_back(0, site);
  return all;
}

std::vector<int> sites_of(const std::vector<SitePlace>& places) {
  std::vector<int> sites(places.size());
  std::ranges::transform(places, sites.begin(), &SitePlace::second);
  return sites;
}

std::vector<Candidate> choose_clusters(const ScanStudy& study, std::vector<Candidate> candidates,
                                       ScanOverlap overlap, std::size_t most, double floor,
                                       const Monitor& monitor) {
  if (!is_purely_temporal(study.options.analysis))
    candidates = ranked(study, std::move(candidates));
  std::vector<Window> accepted;
  std::vector<Candidate> chosen;
  for (std::size_t c = 0; c < candidates.size() && chosen.size() < most; ++c) {
    const Candidate& candidate = candidates[c];
    if (c > 0 && candidate.llr < floor) break;
    if (c % 1024 == 0)
      report(monitor, "clusters", static_cast<double>(c) / static_cast<double>(candidates.size()));
    if (candidate.list >= 0 && overlap != ScanOverlap::any) {
      Window window(study, candidate);
      if (std::ranges::any_of(accepted, [&](const Window& other) {
            return !(time_separates(study) && apart(other.candidate().window, candidate.window)) &&
                   other.rules_out(window, overlap);
          }))
        continue;
      accepted.emplace_back(std::move(window)).accept();
    }
    chosen.push_back(candidate);
  }
  return chosen;
}

}  // namespace sheaf::detail
