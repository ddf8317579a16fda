#pragma once

#include "sheaf/solvers/scan/detail/engine.hpp"

namespace sheaf::detail {

struct Candidate {
  double llr;  ///< After any penalty.
  int sites;
  int first_site;  ///< The nearest to the centre.
  int last_site;
  int list;  ///< -1 for all sites as one.
  TimeWindow window;
};

/// From version 10.2, retrospective clusters may share sites if an interval lies between them.
inline bool time_separates(const ScanStudy& study) {
  const ScanOptions& options = study.options;
  return (options.analysis == ScanAnalysis::retrospective ||
          options.analysis == ScanAnalysis::temporal) &&
         options.satscan_version >= std::array{10, 2} && !options.iterations;
}

/// Adds what one centre offers, from the best circle of each of its lists in each time window. The
/// centre -1 has one list, of all sites as one.
void offer_candidates(const ScanStudy& study, int center, std::span<const BestCircle> circles,
                      std::vector<Candidate>& candidates);

/// How many all the centres may offer.
double most_candidates(const ScanStudy& study);

/// Best first. Each centre's candidates must be in the order that it offered them.
std::vector<Candidate> ranked(const ScanStudy& study, std::vector<Candidate> candidates);

/// Up to `most` of the best that do not overlap. Those after the first must score above `floor`.
std::vector<Candidate> choose_clusters(const ScanStudy& study, std::vector<Candidate> candidates,
                                       ScanOverlap overlap, std::size_t most, double floor,
                                       const Monitor& monitor);

/// Its sites, nearest first.
std::vector<SitePlace> members_of(const ScanStudy& study, const Candidate& candidate);
/// Without their distances.
std::vector<int> sites_of(const std::vector<SitePlace>& places);

}  // namespace sheaf::detail
