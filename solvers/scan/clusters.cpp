#include "sheaf/solvers/scan/detail/clusters.hpp"

#include <algorithm>
#include <tuple>

#include "sheaf/solvers/scan/detail/distance.hpp"

namespace sheaf::detail {
namespace {

constexpr std::size_t most_clusters = 500;

/// From version 10.2, retrospective clusters may share sites if an interval lies between them.
bool time_separates(const ScanStudy& study) {
  return study.options.analysis == ScanAnalysis::retrospective &&
         study.options.satscan_version >= std::array{10, 2};
}

bool apart(const TimeWindow& a, const TimeWindow& b) {
  return a.last + 1 < b.first || b.last + 1 < a.first;
}

double distance(const ScanPoint& a, const ScanPoint& b) {
  return scan_distance(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

/// Best first. Of equals, the one with fewer sites, and then the earlier centre.
void rank(std::vector<Candidate>& candidates) {
  std::ranges::sort(candidates, std::greater(), [](const Candidate& c) { return c.circle.llr; });
  for (auto first = candidates.begin(); first != candidates.end();) {
    const double bar = first->circle.llr - llr_tie;
    const auto end = std::find_if(first, candidates.end(),
                                  [&](const Candidate& c) { return c.circle.llr < bar; });
    std::ranges::sort(first, end, {}, [](const Candidate& c) {
      return std::tuple(c.circle.sites, c.center, c.window.last - c.window.first, c.window.first);
    });
    first = end;
  }
}

class Circle {
 public:
  Circle(const ScanStudy& study, const Candidate& candidate)
      : study_(study),
        center_(study.centers[candidate.center]),
        edge_(place(candidate.circle.last_site)) {}

  [[nodiscard]] double radius() const { return edge_.first; }
  [[nodiscard]] bool holds(int site) const { return place(site) <= edge_; }
  [[nodiscard]] bool may_meet(const Circle& other) const {
    return distance(center_, other.center_) <= (radius() + other.radius()) * (1 + 1e-12);
  }

  [[nodiscard]] std::vector<int> sites() const {
    // Sites are in order of x, so only a slice of them can be inside.
    const auto x = [](const ScanPoint& point) { return point[0]; };
    const double reach = radius() + 1e-12 * (radius() + std::abs(center_[0]));
    std::vector<std::pair<double, int>> places;
    for (auto at = std::ranges::lower_bound(study_.points, center_[0] - reach, {}, x);
         at != study_.points.end() && x(*at) <= center_[0] + reach; ++at) {
      if (const auto found = place(static_cast<int>(at - study_.points.begin())); found <= edge_)
        places.push_back(found);
    }
    std::ranges::sort(places);
    std::vector<int> inside(places.size());
    std::ranges::transform(places, inside.begin(), &std::pair<double, int>::second);
    return inside;
  }

 private:
  [[nodiscard]] std::pair<double, int> place(int site) const {
    return {distance(study_.points[site], center_), site};
  }

  const ScanStudy& study_;
  ScanPoint center_;
  std::pair<double, int> edge_;
};

struct Accepted {
  Circle circle;
  TimeWindow window;
  std::vector<int> sites;
};

ScanCluster describe(const ScanStudy& study, const Candidate& candidate, const Accepted& accepted) {
  ScanCluster cluster;
  cluster.center = study.center_of[candidate.center];
  cluster.radius = accepted.circle.radius();
  if (study.geographic) {
    cluster.radius = 2000 * scan_earth_kilometres *
                     std::asin(std::min(cluster.radius / 2 / scan_earth_kilometres, 1.0));
  }
  cluster.first_interval = candidate.window.first;
  cluster.last_interval = candidate.window.last;
  for (const int site : accepted.sites) {
    cluster.members.push_back(study.location_of[site]);
    for (int interval = cluster.first_interval; interval <= cluster.last_interval; ++interval) {
      cluster.observed += study.cases(interval, site);
      cluster.expected += study.measure(interval, site);
    }
  }
  cluster.expected *= study.rate();
  cluster.relative_risk =
      relative_risk(static_cast<double>(cluster.observed), cluster.expected, study.total_cases);
  cluster.llr = candidate.circle.llr;
  return cluster;
}

/// Of the windows that a centre offers after its best.
constexpr double least_further_llr = 1;

}  // namespace

double relative_risk(double observed, double expected, double total) {
  return expected > 0 ? observed / expected / ((total - observed) / (total - expected)) : NAN;
}

void offer_candidates(const ScanStudy& study, int center, std::span<const BestCircle> circles,
                      std::vector<Candidate>& candidates) {
  const double best = std::ranges::max(circles, {}, &BestCircle::llr).llr;
  const double floor =
      std::min(best - llr_tie, time_separates(study) ? least_further_llr : HUGE_VAL);
  std::vector<Candidate> own;
  for (std::size_t w = 0; w < circles.size(); ++w) {
    if (circles[w].sites > 0 && circles[w].llr > floor)
      own.push_back({circles[w], center, study.windows[w]});
  }
  while (!own.empty()) {
    const double bar =
        std::ranges::max(own, {}, [](const Candidate& c) { return c.circle.llr; }).circle.llr -
        llr_tie;
    const Candidate next = std::ranges::min(
        own, {}, [&](const Candidate& c) { return std::pair(c.circle.llr < bar, c.circle.sites); });
    candidates.push_back(next);
    if (!time_separates(study)) return;
    std::erase_if(own, [&](const Candidate& c) {
      return c.circle.llr <= least_further_llr || !apart(c.window, next.window);
    });
  }
}

double most_candidates(const ScanStudy& study) {
  // Each of a centre's windows is followed by a gap.
  const int each =
      time_separates(study) ? (study.intervals + 1) / (study.options.min_duration + 1) : 1;
  return static_cast<double>(study.centers.size()) * each;
}

std::vector<ScanCluster> choose_clusters(const ScanStudy& study, std::vector<Candidate> candidates,
                                         double floor, const Monitor& monitor) {
  rank(candidates);
  std::vector<Accepted> accepted;
  std::vector<ScanCluster> clusters;
  for (std::size_t c = 0; c < candidates.size() && clusters.size() < most_clusters; ++c) {
    const Candidate& candidate = candidates[c];
    if (c > 0 && candidate.circle.llr < floor) break;
    if (c % 1024 == 0)
      report(monitor, "clusters", static_cast<double>(c) / static_cast<double>(candidates.size()));
    const Circle circle(study, candidate);
    const auto overlaps = [&](const Accepted& other) {
      if ((time_separates(study) && apart(other.window, candidate.window)) ||
          !circle.may_meet(other.circle))
        return false;
      return other.circle.holds(candidate.circle.last_site) ||
             std::any_of(other.sites.rbegin(), other.sites.rend(),
                         [&](int site) { return circle.holds(site); });
    };
    if (std::ranges::any_of(accepted, overlaps)) continue;
    accepted.push_back({circle, candidate.window, circle.sites()});
    clusters.push_back(describe(study, candidate, accepted.back()));
  }
  return clusters;
}

}  // namespace sheaf::detail
