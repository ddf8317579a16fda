#pragma once

// Replicates that choose among people, for all the lanes together: Bernoulli, and categories.

#include <algorithm>
#include <numeric>

#include "sheaf/solvers/scan/detail/run.hpp"

namespace sheaf::detail {

/// Chooses `wanted` of `all` the people in every step-th interval from `first`, and calls
/// take(interval, site, chosen).
template <class Drawn, class Take>
void choose_people(DrawnRun<Drawn>& run, int first, int step, double wanted, double all,
                   const Take& take) {
  const bool direct = 2 * wanted < all;
  RunLanes still{};
  still.fill(static_cast<std::uint32_t>(direct ? wanted : all - wanted));
  RunLanes states = run.states;
  auto left = static_cast<std::uint32_t>(all);
  for (const int site : run.study.draw_order) {
    for (int interval = first; interval < run.study.intervals; interval += step) {
      const auto people = static_cast<std::uint32_t>(run.set.measure(interval, site));
      if (people == 0) continue;
      RunLanes chosen = still;
      for (std::uint32_t person = 0; person < people; ++person, --left) {
#pragma omp simd
        for (int l = 0; l < replicate_run; ++l) {
          states[l] = next_state(states[l]);
          still[l] -= is_chosen(states[l], still[l], left) ? 1 : 0;
        }
        if (left % (1U << 22U) == 0 && !run.goes_on()) return;
      }
      for (int l = 0; l < replicate_run; ++l)
        chosen[l] = direct ? chosen[l] - still[l] : people - (chosen[l] - still[l]);
      take(interval, site, chosen);
    }
  }
  run.states = states;
}

/// Each stratum of time keeps its cases; the latest comes first.
template <class Drawn>
void draw_bernoulli(DrawnRun<Drawn>& run) {
  const int strata = run.study.stratified_in_time()         ? run.study.intervals
                     : run.study.options.adjust.day_of_week ? 7
                                                            : 1;
  for (int first = strata; first-- > 0;) {
    double cases = strata == 1 ? run.set.total_cases : 0;
    double people = strata == 1 ? run.set.total_measure : 0;
    for (int interval = first; interval < run.study.intervals && strata > 1; interval += strata) {
      for (int site = 0; site < run.study.sites(); ++site) {
        cases += run.set.cases(interval, site);
        people += run.set.measure(interval, site);
      }
    }
    choose_people(run, first, strata, cases, people, [&](int interval, int site, RunLanes chosen) {
      std::fill(chosen.begin() + run.lanes, chosen.end(), 0);
      run.add_cases(interval, site, chosen);
    });
  }
}

template <class Drawn>
void draw_category(DrawnRun<Drawn>& run, int category, double wanted, double all,
                   std::vector<RunLanes>& unchosen) {
  const bool direct = 2 * wanted < all;
  RunLanes still{};
  RunLanes left{};
  RunLanes states = run.states;
  still.fill(static_cast<std::uint32_t>(direct ? wanted : all - wanted));
  left.fill(static_cast<std::uint32_t>(all));
  for (const int site : run.study.draw_order) {
    for (int interval = 0; interval < run.study.intervals; ++interval) {
      RunLanes& people = unchosen[std::int64_t{interval} * run.study.sites() + site];
      const RunLanes here = people;
      const RunLanes before = still;
      const std::uint32_t most = wanted < all ? std::ranges::max(here) : 0;
      for (std::uint32_t person = 0; person < most; ++person) {
#pragma omp simd
        for (int l = 0; l < replicate_run; ++l) {
          const std::uint32_t due = person < here[l] ? 1 : 0;
          const std::uint32_t state = next_state(states[l]);
          still[l] -= is_chosen(state, still[l], left[l]) ? due : 0;
          states[l] = due != 0 ? state : states[l];
          left[l] -= due;
        }
      }
      for (int lane = 0; lane < replicate_run; ++lane) {
        const std::uint32_t picked = before[lane] - still[lane];
        const std::uint32_t chosen = direct ? picked : here[lane] - picked;
        people[lane] -= chosen;
        if (lane < run.lanes) run.add(lane, interval, site, category, chosen);
      }
    }
  }
  run.states = states;
}

/// Each category is chosen among the people that those before it have left.
template <class Drawn>
void draw_categories(DrawnRun<Drawn>& run) {
  const std::int64_t cells = std::ssize(run.set.measure.values);
  std::vector<double> totals;
  totals.reserve(run.set.further.size());
  for (const TimeTable<double>& category : run.set.further)
    totals.push_back(std::accumulate(category.values.begin(), category.values.end(), 0.0));
  std::vector<RunLanes> unchosen(cells);
  for (std::int64_t i = 0; i < cells; ++i)
    unchosen[i].fill(static_cast<std::uint32_t>(run.set.measure.values[i]));
  double all = run.set.total_cases;
  for (int k = 0; k < std::ssize(totals) && run.goes_on(); all -= totals[k++]) {
    if (run.set.has_category[k]) draw_category(run, k, totals[k], all, unchosen);
  }
}

}  // namespace sheaf::detail
