// The windows that each centre offers as clusters.

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "sheaf/solvers/scan/detail/clusters.hpp"
#include "sheaf/solvers/scan/detail/reach.hpp"

namespace sheaf::detail {
namespace {

/// Of the windows that a centre offers after its best.
constexpr double least_further_llr = 1;

struct Offer {
  BestCircle circle;  ///< After the penalty.
  TimeWindow window;
  int shape;
  std::optional<double> rounded_llr;
  std::size_t turn = 0;  ///< In which it was picked.
};

Candidate as_candidate(const ScanStudy& study, int center, const Offer& offer) {
  const BestCircle& circle = offer.circle;
  const int list = center < 0 ? -1 : center * study.shape_count() + offer.shape;
  return {circle.llr, circle.sites, circle.first_site, circle.last_site, list, offer.window};
}

class Center {
 public:
  Center(const ScanStudy& study, int center) : study_(study), center_(center) {}

  /// The best, and then the best of each stretch of time that those before it leave free.
  std::vector<Offer> pick(std::span<Offer> offers) {
    std::vector<Offer> picked;
    for (std::vector<std::span<Offer>> stretches{offers}; !stretches.empty();) {
      std::span<Offer> stretch = stretches.back();
      stretches.pop_back();
      if (stretch.empty()) continue;
      picked.push_back(best_of(stretch, picked.empty()));
      picked.back().turn = picked.size();
      if (!time_separates(study_)) break;
      const TimeWindow taken = picked.back().window;
      const std::span<Offer> before = split_off(
          stretch, [&](const TimeWindow& window) { return window.last + 1 < taken.first; });
      // SaTScan's search for further windows stops short of the last interval.
      stretches.push_back(split_off(stretch, [&](const TimeWindow& window) {
        return taken.last + 1 < window.first && window.last + 1 < study_.intervals;
      }));
      stretches.push_back(before);
    }
    sort(picked);
    return picked;
  }

 private:
  static double llr(const Offer& offer) { return offer.circle.llr; }

  /// Removes and returns those that qualify as further windows.
  template <class Fits>
  std::span<Offer> split_off(std::span<Offer>& offers, const Fits& fits) const {
    // With a penalty, SaTScan seeks them among the ellipses of the last shape alone.
    const ScanOptions& options = study_.options;
    const bool last_only = options.satscan_quirks && center_ >= 0 && !options.ellipses.empty() &&
                           options.non_compactness_penalty > 0;
    const int first_shape = last_only ? study_.shape_count() - options.ellipses.back().angles : 0;
    const auto rest = std::ranges::partition(offers, [&](const Offer& offer) {
      return llr(offer) > least_further_llr && offer.shape >= first_shape && fits(offer.window);
    });
    const std::span<Offer> part(offers.begin(), rest.begin());
    offers = offers.subspan(part.size());
    return part;
  }

  /// Moves those that are level with the best to the front, and returns them.
  std::span<Offer> leaders(std::span<Offer> offers) {
    const double best = llr(*std::ranges::max_element(offers, {}, llr));
    const auto rest = std::ranges::partition(
        offers, [&](const Offer& offer) { return llr(offer) >= best - llr_tie(study_, best); });
    const std::span<Offer> level(offers.begin(), rest.begin());
    if (level.size() > 1 && !study_.rounded_tails.values.empty()) round(level);
    return level;
  }

  void round(std::span<Offer> level) {
    for (Offer& offer : level) {
      if (offer.rounded_llr) continue;
      std::vector<int>& sites = sites_[offer.shape];
      if (offer.circle.sites > std::ssize(sites))
        sites = sites_of(members_of(study_, as_candidate(study_, center_, offer)));
      offer.rounded_llr =
          study_.shapes[offer.shape].penalty *
          rounded_llr(study_, std::span(sites).first(offer.circle.sites), offer.window);
    }
  }

  /// Of equals, a centre's first window is the smallest and earliest, and a further one the latest.
  Offer best_of(std::span<Offer> offers, bool first) {
    // For all sites as one, SaTScan takes the latest that qualifies, and not the best.
    if (!first && center_ < 0 && study_.options.satscan_quirks)
      return std::ranges::max(
          offers, {}, [](const Offer& o) { return std::pair(o.window.last, o.window.first); });
    return std::ranges::max(leaders(offers), {}, [&](const Offer& o) {
      return std::tuple(o.rounded_llr, first ? -o.shape : 0, first ? -o.circle.sites : 0,
                        first ? -o.window.last : o.window.last, o.window.first, -o.shape);
    });
  }

  void sort(std::span<Offer> offers) {
    std::ranges::sort(offers, std::greater(), llr);
    while (!offers.empty()) {
      const double threshold = llr(offers[0]) - llr_tie(study_, llr(offers[0]));
      const std::span<Offer> level =
          leaders({offers.begin(),
                   std::ranges::find_if(offers, [&](auto& o) { return llr(o) < threshold; })});
      std::ranges::sort(level, {}, [](const Offer& o) {
        return std::tuple(-o.rounded_llr.value_or(0), o.circle.sites, o.turn);
      });
      offers = offers.subspan(level.size());
    }
  }

  const ScanStudy& study_;
  int center_;
  /// Of each shape: nearest first, as far as they have been needed.
  std::map<int, std::vector<int>> sites_;
};

}  // namespace

void offer_candidates(const ScanStudy& study, int center, std::span<const BestCircle> circles,
                      std::vector<Candidate>& candidates) {
  if (is_purely_temporal(study.options.analysis)) center = -1;
  if (circles.size() == 1) {
    if (circles[0].sites > 0)
      candidates.push_back(as_candidate(study, center, {circles[0], study.windows[0], 0}));
    return;
  }
  const std::size_t windows = study.windows.size();
  // Those of the time windows from `first` to `end`.
  const auto pick = [&](std::size_t first, std::size_t end) {
    const auto each = [&](const auto& body) {
      for (int shape = 0; shape * windows < circles.size(); ++shape) {
        for (std::size_t w = first; w < end; ++w) {
          BestCircle circle = circles[shape * windows + w];
          circle.llr *= study.shapes[shape].penalty;
          if (circle.sites > 0) body(circle, study.windows[w], shape);
        }
      }
    };
    double best = 0;
    each([&](const BestCircle& circle, auto...) { best = std::max(best, circle.llr); });
    const double floor =
        std::min(best - llr_tie(study, best), time_separates(study) ? least_further_llr : HUGE_VAL);
    std::vector<Offer> offers;
    each([&](const BestCircle& circle, TimeWindow window, int shape) {
      if (circle.llr >= floor) offers.push_back({circle, window, shape});
    });
    return Center(study, center).pick(offers);
  };
  const std::size_t timed = windows - (study.options.include_spatial ? 1 : 0);
  std::vector<Offer> picked = pick(0, timed);
  // A purely spatial window must beat all of the centre's others, and then stands alone.
  if (std::vector<Offer> whole = pick(timed, windows); !whole.empty()) {
    const double best = picked.empty() ? 0 : picked[0].circle.llr;
    if (whole[0].circle.llr > best + llr_tie(study, best)) picked = std::move(whole);
  }
  for (const Offer& offer : picked) candidates.push_back(as_candidate(study, center, offer));
}

double most_candidates(const ScanStudy& study) {
  // Each of a centre's windows is followed by a gap.
  const int each =
      time_separates(study) ? (study.intervals + 1) / (study.options.min_duration + 1) : 1;
  return static_cast<double>(study.centers.size() * study.listing_limits.size()) * each;
}

}  // namespace sheaf::detail
