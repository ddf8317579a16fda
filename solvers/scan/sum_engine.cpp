// The engine of every study that the tuned one does not take.

#include <numbers>
#include <numeric>
#include <optional>

#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/scan/detail/channels.hpp"
#include "sheaf/solvers/scan/detail/reach.hpp"
#include "sheaf/solvers/scan/detail/walks.hpp"

namespace sheaf::detail {
namespace {

using Report = std::function<void(double)>;

/// Launches the kernel on a slice of the items at a time, so that the run can be cancelled.
template <class Exec, class Kernel>
void launch(const char* label, const Exec& exec, Kernel kernel, std::int64_t items,
            std::int64_t steps, const Report& progress) {
  const std::int64_t workers = kernel.work.workers;
  const std::int64_t at_once =
      workers * std::max<std::int64_t>((is_host<Exec> ? 100000 : 20000) / steps, 1);
  for (std::int64_t first = 0; first < items; first += at_once) {
    progress(static_cast<double>(first) / static_cast<double>(items));
    kernel.work.first = first;
    kernel.work.end = std::min(first + at_once, items);
    Kokkos::parallel_for(
        label, DynamicRange<Exec>(exec, 0, std::min(workers, items - first)).set_chunk_size(1),
        kernel);
    exec.fence();
  }
}

/// The one window of a table that has one row, however many intervals that stands for.
std::vector<TimeWindow> one_row(const ScanStudy& study) {
  return {{study.first_reached, study.first_reached}};
}

/// Time windows, and the totals that each is held against.
template <class Exec>
struct Layers {
  Layers(const Exec& exec, const ScanStudy& study, const std::vector<TimeWindow>& list)
      : windows(upload(exec, "sheaf::Scan::windows", list)),
        totals(upload(exec, "sheaf::Scan::totals", set_totals(study, list))) {}

  Vector<Exec, TimeWindow> windows;
  Vector<Exec, SetTotals> totals;
};

template <class Exec>
class SumEngine final : public ScanEngine {
 public:
  SumEngine(const Exec& exec, const ScanStudy& study, const ScanSizes& sizes)
      : exec_(exec),
        study_(study),
        sizes_(sizes),
        channels_(study),
        all_(exec, study, channels_.rows == 1 ? one_row(study) : study.windows),
        distinct_(exec, study, channels_.rows == 1 ? one_row(study) : distinct_windows(study)),
        data_(upload(exec, "sheaf::Scan::data", varying_table(study))),
        fixed_(upload(exec, "sheaf::Scan::fixed", fixed_table(study))),
        parts_(upload(exec, "sheaf::Scan::parts", set_parts(study))),
        penalties_(upload(exec, "sheaf::Scan::penalties", penalties_of(study))),
        drawn_(
            allocate<double>(exec, "sheaf::Scan::drawn", sizes.replicates * channels_.table_size)),
        maxima_(allocate<double>(exec, "sheaf::Scan::maxima", sizes.replicates)),
        room_size_(worker_room(study, sizes, lanes)),
        workers_(count_workers(space_of<Exec>, room_size_)),
        room_(allocate<double>(exec, "sheaf::Scan::room", room_size_ * workers_)) {
    if (study.model().baseline != Baseline::region) {
      neighbours_.emplace(exec, study, sizes);
    } else if (!study.own_centers) {
      std::vector<double> centers;
      for (const ScanPoint& center : study.centers)
        centers.insert(centers.end(), {center[0], center[1]});
      centers_ = upload(exec, "sheaf::Scan::centers", centers);
    }
    if (!study.options.include_temporal) return;
    std::vector<int> everywhere(study.sites() + 1);  // and then their number
    std::iota(everywhere.begin(), everywhere.end(), 0);
    everywhere_ = upload(exec, "sheaf::Scan::everywhere", everywhere);
  }

  void list_neighbours(std::int64_t first) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Scan::neighbours");
    if (!neighbours_) {
      lists_ = {nullptr, nullptr, 0, std::min(sizes_.centers, std::ssize(study_.centers) - first)};
    } else if (first != first_center_) {
      lists_ = neighbours_->find(exec_, first);
    }
    first_center_ = first;
  }

  std::vector<BestCircle> scan_data(Share centers, const ListingLimit& limit,
                                    const Report& progress) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Scan::data");
    if (neighbours_)
      return walk_data(neighbours_->within(exec_, lists_, first_center_, centers, limit), {},
                       progress);
    const std::int64_t first = first_center_ + centers.begin;
    std::vector<BestCircle> circles =
        walk_data({nullptr, nullptr, 0, centers.size()}, {false, first, limit.distance}, progress);
    name_sites(first, limit.distance, circles);
    return circles;
  }

  std::vector<BestCircle> scan_everywhere() override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Scan::data");
    return walk_data(everywhere(), {true, 0, 0}, [](double /*share*/) {});
  }

  void draw(int first, int count, const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Scan::draw");
    replicates_ = count;
    const std::int64_t size = ceil_div(count, replicate_run) * replicate_run * channels_.table_size;
    if constexpr (is_host<Exec>) {
      draw_tables(study_, first, count, std::span(drawn_.data(), size), monitor);
    } else {
      const Vector<Host> own = allocate<double>(Host{}, "sheaf::Scan::drawn", size);
      draw_tables(study_, first, count, std::span<double>(own.data(), size), monitor);
      Kokkos::deep_copy(exec_, Vector<Exec>(drawn_.data(), size), own);
      exec_.fence();
    }
    // Lanes past the last replicate start too high to be beaten.
    fill(exec_, maxima_, 1e308);
    fill(exec_, Vector<Exec>(maxima_.data(), count), 0);
  }

  void scan_replicates(const Report& progress) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Scan::replicates");
    if (first_center_ == 0 && study_.options.include_temporal)
      walk_replicates(everywhere(), {true, 0, 0}, [&progress](double /*share*/) { progress(0); });
    walk_replicates(lists_, {false, first_center_, study_.max_distance}, progress);
  }

  [[nodiscard]] std::vector<double> maxima() const override {
    return download(exec_, Vector<Exec>(maxima_.data(), replicates_));
  }

 private:
  static constexpr int lanes = is_host<Exec> ? replicate_run : 1;

  /// What some walks need to know besides the lists.
  struct Scope {
    bool everywhere;
    std::int64_t first_center;
    double reach;
  };

  template <class Body>
  void with_walk(const Scope& scope, const Body& body) const {
    const WindowRules rules = window_rules(study_);
    if (study_.options.isotonic) {
      body(IsotonicWalk{rules, study_.options.model == ScanModel::bernoulli});
    } else if (!neighbours_) {
      body(PointWalk{rules, centers_.data(), scope.first_center, scope.reach,
                     std::numbers::pi * study_.total_cases / study_.area});
    } else {
      with_score(study_, [&](auto score) {
        body(SumWalk<decltype(score)>{score, rules, scope.everywhere});
      });
    }
  }

  [[nodiscard]] NeighbourLists everywhere() const {
    return {everywhere_.data(), everywhere_.data() + study_.sites(), study_.sites(), 1};
  }

  [[nodiscard]] WalkWork work(const NeighbourLists& lists, const Layers<Exec>& layers,
                              const Vector<Exec>& table, int table_lanes) const {
    const SumTables tables{
        table.data(),   table_lanes,          channels_.table_size,
        fixed_.data(),  layers.totals.data(), study_.stratified_in_time() ? study_.sets() : 0,
        parts_.data(),  channels_.parts,      study_.sets(),
        study_.sites(), study_.first_reached, channels_.rows};
    return {tables,
            lists,
            layers.windows.data(),
            static_cast<std::int64_t>(layers.windows.size()),
            room_.data(),
            room_size_,
            workers_,
            0,
            0};
  }

  /// Roughly the sites that an item takes, times their channels.
  [[nodiscard]] std::int64_t steps(const NeighbourLists& lists) const {
    return (lists.sites != nullptr ? lists.stride : study_.sites()) * study_.sets() *
           (channels_.varying + channels_.fixed);
  }

  std::vector<BestCircle> walk_data(const NeighbourLists& lists, const Scope& scope,
                                    const Report& progress) const {
    const WalkWork own = work(lists, all_, data_, 1);
    const std::int64_t items = lists.count * own.window_count;
    const Vector<Exec, BestCircle> best = allocate<BestCircle>(exec_, "sheaf::Scan::best", items);
    with_walk(scope, [&](auto walk) {
      launch("sheaf::Scan::data", exec_,
             WalkData<decltype(walk)>{walk, own, study_.total_measure, best.data()}, items,
             steps(lists), progress);
    });
    return download(exec_, best);
  }

  void walk_replicates(const NeighbourLists& lists, const Scope& scope,
                       const Report& progress) const {
    const WalkWork own = work(lists, distinct_, drawn_, replicate_run);
    with_walk(scope, [&](auto walk) { launch_replicates(walk, own, progress); });
  }

  template <class Walk>
  void launch_replicates(const Walk& walk, const WalkWork& own, const Report& progress) const {
    constexpr int together = Walk::side_by_side ? lanes : 1;
    const WalkReplicates<Walk, together> kernel{
        walk, own, penalties_.data(), study_.shape_count(), replicates_, maxima_.data()};
    const std::int64_t items = ceil_div(replicates_, replicate_run) * own.window_count *
                               own.lists.count * (replicate_run / together);
    launch("sheaf::Scan::replicates", exec_, kernel, items, steps(own.lists), progress);
  }

  /// A PointWalk knows only how many sites its best circle has.
  void name_sites(std::int64_t first, double reach, std::vector<BestCircle>& circles) const {
    for (std::int64_t k = 0; k < std::ssize(circles); ++k) {
      if (circles[k].sites == 0) continue;
      const std::vector<SitePlace> places =
          places_in_reach(study_, static_cast<int>(first + k), reach * (1 + 1e-9));
      circles[k].first_site = places.at(0).second;
      circles[k].last_site = places.at(circles[k].sites - 1).second;
    }
  }

  Exec exec_;
  const ScanStudy& study_;
  ScanSizes sizes_;
  Channels channels_;
  std::optional<Neighbours<Exec>> neighbours_;
  Layers<Exec> all_;
  Layers<Exec> distinct_;
  Vector<Exec> data_;
  Vector<Exec> fixed_;
  Vector<Exec> parts_;
  Vector<Exec> penalties_;
  Vector<Exec> drawn_;
  Vector<Exec> maxima_;
  std::int64_t room_size_;
  std::int64_t workers_;
  Vector<Exec> room_;
  Vector<Exec> centers_;
  Vector<Exec, int> everywhere_;
  NeighbourLists lists_{};
  std::int64_t first_center_ = -1;
  int replicates_ = 0;
};

}  // namespace

template <class Exec>
std::unique_ptr<ScanEngine> make_sum_engine_on(const Exec& exec, const ScanStudy& study,
                                               const ScanSizes& sizes) {
  return std::make_unique<SumEngine<Exec>>(exec, study, sizes);
}

template std::unique_ptr<ScanEngine> make_sum_engine_on(const Instance&, const ScanStudy&,
                                                        const ScanSizes&);

}  // namespace sheaf::detail
