#pragma once

#include "sheaf/solvers/scan/detail/engine.hpp"

namespace sheaf::detail {

struct Candidate {
  BestCircle circle;
  int center;
  TimeWindow window;
};

/// Adds what one centre offers, from its best circle in each time window.
void offer_candidates(const ScanStudy& study, int center, std::span<const BestCircle> circles,
                      std::vector<Candidate>& candidates);

/// How many all the centres may offer.
double most_candidates(const ScanStudy& study);

/// The best that do not overlap. Those after the first must score above `floor`.
std::vector<ScanCluster> choose_clusters(const ScanStudy& study, std::vector<Candidate> candidates,
                                         double floor, const Monitor& monitor);

double relative_risk(double observed, double expected, double total);

}  // namespace sheaf::detail
