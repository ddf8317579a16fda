#pragma once

// Replicates of the Poisson model: the cases fall where they are expected.

#include <algorithm>

#include "sheaf/solvers/scan/detail/run.hpp"

namespace sheaf::detail {

template <class Drawn>
void spread_over_time(const DrawnRun<Drawn>& run, int lane, Stream& stream, int site, int cases) {
  double rest = run.set.shares[site];
  for (int interval = 0; interval + 1 < run.study.intervals && cases > 0; ++interval) {
    const int count =
        run.binomial.draw(stream, cases, fraction_of(run.set.measure(interval, site), rest));
    run.add_cases(lane, interval, site, count);
    cases -= count;
    rest -= run.set.measure(interval, site);
  }
  run.add_cases(lane, run.study.intervals - 1, site, cases);
}

/// As spread_over_time, for all the lanes together: so few cases take one draw each.
template <class Drawn>
void spread_few_over_time(DrawnRun<Drawn>& run, int site, RunLanes cases) {
  RunLanes states = run.states;
  double rest = run.set.shares[site];
  std::uint32_t most = std::ranges::max(cases);
  for (int interval = 0; interval < run.study.intervals && most > 0; ++interval) {
    RunLanes counts = cases;
    if (interval + 1 < run.study.intervals) {
      const double share = Binomial::rounded(fraction_of(run.set.measure(interval, site), rest));
      const std::uint32_t below = first_state_from(share > 0.5 ? 1 - share : share);
      counts = {};
      for (std::uint32_t k = 0; k < most; ++k) {
#pragma omp simd
        for (int l = 0; l < replicate_run; ++l) {
          const std::uint32_t state = next_state(states[l]);
          counts[l] +=
              static_cast<std::uint32_t>(k < cases[l]) & static_cast<std::uint32_t>(state < below);
          states[l] = k < cases[l] ? state : states[l];
        }
      }
      for (int l = 0; l < replicate_run && share > 0.5; ++l) counts[l] = cases[l] - counts[l];
      rest -= run.set.measure(interval, site);
    }
    most = 0;
    for (int l = 0; l < replicate_run; ++l) most = std::max(most, cases[l] -= counts[l]);
    run.add_cases(interval, site, counts);
  }
  run.states = states;
}

template <class Drawn>
void draw_poisson(DrawnRun<Drawn>& run) {
  std::array<int, replicate_run> left{};
  left.fill(static_cast<int>(run.set.total_cases));
  double expected = run.set.total_cases;
  std::int64_t cells = 0;
  for (const int site : run.study.draw_order) {
    const double share = fraction_of(run.set.shares[site], expected);
    expected -= run.set.shares[site];
    RunLanes few{};
    for (int lane = 0; lane < run.lanes; ++lane) {
      Stream stream{run.states[lane]};
      const int here = run.binomial.draw(stream, left[lane], share);
      left[lane] -= here;
      if (here < Binomial::few && run.study.intervals > 1) {
        few[lane] = here;
      } else {
        spread_over_time(run, lane, stream, site, here);
      }
      run.states[lane] = stream.state;
    }
    if (run.study.intervals > 1) spread_few_over_time(run, site, few);
    cells += run.study.intervals;
    if (cells < 100000) continue;
    cells = 0;
    if (!run.goes_on()) return;
  }
}

template <class Drawn>
void spread_over_sites(const DrawnRun<Drawn>& run, int lane, Stream& stream, int interval) {
  int cases = 0;
  double rest = 0;
  for (const int site : run.study.draw_order) {
    cases += run.set.cases(interval, site);
    rest += run.set.measure(interval, site);
  }
  for (const int site : run.study.draw_order) {
    if (cases == 0) break;
    const int count =
        run.binomial.draw(stream, cases, fraction_of(run.set.measure(interval, site), rest));
    run.add_cases(lane, interval, site, count);
    cases -= count;
    rest -= run.set.measure(interval, site);
  }
}

/// SaTScan draws each site's last interval apart from the others, so its total is not kept.
template <class Drawn>
void draw_within_sites(const DrawnRun<Drawn>& run, int lane, Stream& stream) {
  const int last = run.study.intervals - 1;
  std::vector<int> totals(run.study.sites());
  for (int interval = 0; interval <= last; ++interval) {
    for (int site = 0; site < run.study.sites(); ++site)
      totals[site] += run.set.cases(interval, site);
  }
  if (!run.study.options.satscan_quirks) {
    for (const int site : run.study.draw_order)
      spread_over_time(run, lane, stream, site, totals[site]);
    return;
  }
  for (const int site : run.study.draw_order) {
    run.add_cases(
        lane, last, site,
        run.binomial.draw(stream, totals[site],
                          fraction_of(run.set.measure(last, site), run.set.shares[site])));
  }
  for (const int site : run.study.draw_order) {
    double rest = run.set.shares[site];
    for (int interval = last; interval-- > 0 && totals[site] > 0;) {
      const int count = run.binomial.draw(stream, totals[site],
                                          fraction_of(run.set.measure(interval, site), rest));
      run.add_cases(lane, interval, site, count);
      totals[site] -= count;
      rest -= run.set.measure(interval, site);
    }
  }
}

template <class Drawn>
void draw_stratified(const DrawnRun<Drawn>& run, int lane, Stream& stream) {
  if (!run.study.stratified_in_time()) return draw_within_sites(run, lane, stream);
  for (int interval = run.study.intervals; interval-- > run.study.first_reached;)
    spread_over_sites(run, lane, stream, interval);
}

}  // namespace sheaf::detail
