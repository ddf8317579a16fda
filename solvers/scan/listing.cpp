// Which clusters are listed, and how likely chance is to give them.

#include "sheaf/solvers/scan/detail/listing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/solvers/detail/replicates.hpp"
#include "sheaf/solvers/scan/detail/tallies.hpp"

namespace sheaf::detail {
namespace {

constexpr std::size_t most_clusters = 500;
constexpr std::size_t most_series = 20;

/// The replicates' maxima.
class NullDistribution {
 public:
  NullDistribution(const ScanStudy& study, const ScanResult& result)
      : study_(study), sorted_(result.null_maxima), stopped_early_(result.stopped_early) {
    const auto count = static_cast<double>(sorted_.size());
    mean_ = std::accumulate(sorted_.begin(), sorted_.end(), 0.0) / count;
    double squares = 0;
    for (const double value : sorted_) squares += (value - mean_) * (value - mean_);
    scale_ = std::sqrt(6 * squares / count) / std::numbers::pi;
    std::ranges::sort(sorted_);
  }

  /// What a cluster after the first must score to be listed.
  [[nodiscard]] double floor() const {
    const double lowest = sorted_.empty() ? 0 : sorted_[0];
    return std::max(0.001, lowest + llr_tie(study_, lowest));
  }

  /// From its test statistic.
  void judge(ScanCluster& cluster, bool best) const {
    const ScanOptions& options = study_.options;
    if (options.replicates < fewest_replicates) return;
    const double score = cluster.test_statistic;
    const double tie = llr_tie(study_, score);
    const auto count = static_cast<double>(sorted_.size());
    const double reached = above(score - tie);
    if (sorted_[0] + llr_tie(study_, sorted_[0]) < sorted_.back()) {
      cluster.gumbel_p_value = gumbel(score);
      cluster.gumbel = options.gumbel_only || (options.gumbel && gumbel_fits() && reached < 9);
    }
    cluster.p_value = cluster.gumbel   ? *cluster.gumbel_p_value
                      : stopped_early_ ? (best ? above(score + tie) : reached) / count
                                       : (1 + reached) / (1 + count);
    if (!is_prospective(options.analysis)) return;
    // By way of its complement, so that a half rounds as it does in SaTScan.
    const double chance = std::max(1 - (1 - *cluster.p_value), 1e-17);
    cluster.recurrence_interval = std::max(time_between_analyses() / chance, 1.0);
  }

 private:
  [[nodiscard]] double above(double threshold) const {
    return static_cast<double>(sorted_.end() - std::ranges::upper_bound(sorted_, threshold));
  }

  /// From the first two moments of the maxima (Abrams, Kleinman and Kulldorff, 2010).
  [[nodiscard]] double gumbel(double score) const {
    // Not expm1: SaTScan's smallest values come in steps of 1e-16.
    return std::max(1 - std::exp(-std::exp((mean_ - score) / scale_ - std::numbers::egamma)),
                    1e-17);
  }

  /// The scans for which that has been shown.
  [[nodiscard]] bool gumbel_fits() const {
    const ScanOptions& options = study_.options;
    const bool counts = study_.model().likelihood == Likelihood::poisson ||
                        study_.model().likelihood == Likelihood::binomial;
    if (options.rates != ScanRates::high) return false;
    if (options.analysis == ScanAnalysis::spatial) return counts || study_.model().has_categories();
    return counts && is_space_time(options.analysis);
  }

  [[nodiscard]] double time_between_analyses() const {
    const ScanDuration step = study_.step;
    if (step.unit == ScanDuration::Unit::generic) return static_cast<double>(step.count);
    return study_.options.days_between_analyses.value_or(365.25 / intervals_in_a_year(step));
  }

  const ScanStudy& study_;
  std::vector<double> sorted_;
  bool stopped_early_;
  double mean_;
  double scale_;
};

/// Of the Lorenz curve of the clusters' cases and the rest, against what is expected of them.
double gini_coefficient(const ScanStudy& study, const std::vector<Candidate>& clusters) {
  if (clusters.empty()) return 0;
  const bool normal = study.options.model == ScanModel::normal;
  // For normal values, the sum takes the place of the cases.
  const auto point = [&](const std::vector<ScanTally>& tallies, const std::vector<ScanTally>& all) {
    std::array<double, 2> sums{};
    for (std::size_t k = 0; k < tallies.size(); ++k) {
      const auto observed = static_cast<double>(tallies[k].observed);
      if (observed > 0) sums[0] += normal ? observed * tallies[k].mean_inside : observed;
      sums[1] += normal ? observed * all[k].mean_inside : tallies[k].expected;
    }
    return sums;
  };
  const std::vector<ScanTally> all = tally_everything(study);
  const std::array<double, 2> whole = point(all, all);
  std::vector<std::array<double, 2>> parts{whole};
  for (const Candidate& cluster : clusters) {
    parts.push_back(point(tally_window(study, cluster), all));
    for (const int d : {0, 1}) parts[0][d] -= parts.back()[d];
  }
  std::ranges::sort(parts, {},
                    [](const auto& part) { return part[1] != 0 ? part[0] / part[1] : 0; });
  // SaTScan holds the Bernoulli model's expected cases against the people, and the lowest part
  // takes up what that leaves over.
  if (study.options.satscan_quirks && study.options.model == ScanModel::bernoulli) {
    double people = 0;
    for (int k = 0; k < study.sets(); ++k) people += study.set(k).total_measure;
    parts[0][1] = whole[1];
    for (auto& part : std::span(parts).subspan(1)) parts[0][1] -= part[1] *= whole[1] / people;
  }
  double twice_area = 0;
  double height = 0;
  for (const auto& [observed, expected] : parts) {
    twice_area += expected / whole[1] * (2 * height + observed / whole[0]);
    height += observed / whole[0];
  }
  return 1 - twice_area;
}

class Lister {
 public:
  Lister(const ScanStudy& study, const Monitor& monitor, ScanResult& result)
      : study_(study), monitor_(monitor), result_(result), null_(study, result) {}

  void list(std::vector<std::vector<Candidate>> candidates) {
    const ScanListing& listing = study_.options.listing;
    const bool temporal = is_purely_temporal(study_.options.analysis);
    std::size_t most = most_clusters;
    if (listing.overlap == ScanOverlap::any && !time_separates(study_)) most = study_.sites();
    if (!(listing.hierarchical || temporal) || study_.options.iterations) most = 1;
    if (listing.hierarchical || !listing.gini) {
      listed_ =
          choose_clusters(study_, listing.gini ? candidates.back() : std::move(candidates.back()),
                          listing.overlap, most, null_.floor(), monitor_);
    }
    if (listing.gini) add_gini_clusters(std::move(candidates));
    for (const Candidate& candidate : listed_) {
      const bool best = result_.clusters.empty();
      if (!best && candidate.llr < null_.floor()) break;
      report(monitor_, "clusters",
             static_cast<double>(result_.clusters.size()) / static_cast<double>(listed_.size()));
      ScanCluster cluster = describe(study_, candidate, result_.clusters.size() < most_series);
      null_.judge(cluster, best);
      cluster.gini = find_same(gini_, candidate) != gini_.end();
      result_.clusters.push_back(std::move(cluster));
    }
  }

  [[nodiscard]] double floor() const { return null_.floor(); }

 private:
  [[nodiscard]] bool is_significant(const Candidate& candidate, bool best) const {
    ScanCluster cluster;
    cluster.test_statistic = candidate.llr;
    null_.judge(cluster, best);
    return cluster.p_value.value_or(-1) < study_.options.listing.gini->p_value - 1e-9;
  }

  /// One with the same sites.
  [[nodiscard]] std::vector<Candidate>::const_iterator find_same(
      const std::vector<Candidate>& among, const Candidate& own) const {
    const auto sites = [&](const Candidate& candidate) {
      std::vector<int> sorted = sites_of(members_of(study_, candidate));
      std::ranges::sort(sorted);
      return sorted;
    };
    return std::ranges::find_if(among, [&](const Candidate& other) {
      return other.sites == own.sites &&
             (study_.shapes.size() > 1 || !study_.region.empty() ||
              std::abs(other.llr - own.llr) < 1e-6 * (1 + own.llr)) &&
             sites(other) == sites(own);
    });
  }

  void add_gini_clusters(std::vector<std::vector<Candidate>> collections) {
    std::size_t optimal = collections.size() - 1;
    double highest = 0;
    for (std::size_t k = 0; k < collections.size(); ++k) {
      std::vector<Candidate>& own = collections[k];
      own = choose_clusters(study_, std::move(own), ScanOverlap::none, most_clusters, null_.floor(),
                            monitor_);
      std::vector<Candidate> significant;
      for (const Candidate& candidate : own) {
        if (is_significant(candidate, &candidate == own.data())) significant.push_back(candidate);
      }
      const double coefficient = gini_coefficient(study_, significant);
      result_.gini_coefficients.push_back({study_.listing_limits[k].fraction, coefficient});
      if (coefficient <= highest + 1e-14) continue;
      highest = coefficient;
      optimal = k;
    }
    for (std::size_t k = 0; k < collections.size(); ++k) {
      if (k != optimal && !study_.options.listing.gini->all) continue;
      for (const Candidate& candidate : collections[k]) {
        const auto same = find_same(listed_, candidate);
        const Candidate kept = same != listed_.end() ? *same : candidate;
        if (same == listed_.end()) listed_.push_back(candidate);
        if (is_significant(kept, false)) gini_.push_back(kept);
      }
    }
    listed_ = ranked(study_, std::move(listed_));
  }

  const ScanStudy& study_;
  const Monitor& monitor_;
  ScanResult& result_;
  NullDistribution null_;
  std::vector<Candidate> listed_;
  std::vector<Candidate> gini_;
};

}  // namespace

void list_clusters(const ScanStudy& study, ScanFindings found, const Monitor& monitor,
                   ScanResult& result) {
  const Communicator& comm = study.options.communicator;
  result.null_maxima = std::move(found.maxima);
  result.stopped_early = found.stopped_early;
  Lister lister(study, monitor, result);
  // Only those that may be listed travel; the margin keeps sets of equals whole. The others can
  // change the order of one centre's equal clusters, so they stay while they cost little.
  const bool thinned =
      !study.options.listing.gini && (!time_separates(study) || most_candidates(study) > 1e5);
  const double least = std::min(lister.floor(), found.best) - 3 * llr_tie(study, found.best);
  for (std::vector<Candidate>& candidates : found.candidates) {
    if (thinned) std::erase_if(candidates, [&](const Candidate& c) { return c.llr < least; });
    candidates = gathered(comm, std::move(candidates));
  }
  cancel_together(comm, [&] { lister.list(std::move(found.candidates)); });
}

}  // namespace sheaf::detail
