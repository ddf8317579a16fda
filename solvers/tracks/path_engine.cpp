#include "sheaf/solvers/tracks/detail/path_engine.hpp"

#include <bit>
#include <numeric>

#include "sheaf/kernels/detail/lanes.hpp"
#include "sheaf/kernels/detail/staging.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/tracks/detail/path_measures.hpp"
#include "sheaf/solvers/tracks/detail/workspace.hpp"

namespace sheaf::detail {
namespace {

struct BoundBlocks {
  PathColumns columns;
  PathBlock* blocks;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    PathBlock& block = blocks[k];
    GeoBox box = box_of(columns.place(block.first));
    for (std::uint32_t i = block.first; i < block.first + block.count - 1 + block.goes_on; ++i)
      box.include(box_of(columns.place(i), columns.place(i + 1)));
    block.box = box;
  }
};

struct PrepareRounds {
  const Capsule* capsules;
  RoundPart* rounds;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const Capsule own = capsules[k];
    RoundPart part{from_degrees(own.from.latitude, own.from.longitude, own.radius), {}};
    if (own.to.latitude != own.from.latitude || own.to.longitude != own.from.longitude)
      part.step = plus(from_degrees(own.to.latitude, own.to.longitude, 0), -1, part.start);
    part.step.w = squared_chord_of(own.radius);
    rounds[k] = part;
  }
};

struct ListBlocks {
  using value_type = std::uint32_t;

  const Crowd* crowds;
  std::uint32_t* listed;

  KOKKOS_FUNCTION void operator()(std::int64_t k, std::uint32_t& count, bool final) const {
    if (crowds[k] == Crowd::none) return;
    if (final) listed[count] = static_cast<std::uint32_t>(k);
    ++count;
  }
};

struct OrderRuns {
  const TrackRun* runs;
  const std::uint32_t* before;
  TrackRun* ordered;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    ordered[before[runs[k].item] + runs[k].serial] = runs[k];
  }
};

struct CountHits {
  using value_type = std::int64_t;

  const TrackRun* runs;
  std::int64_t* before;

  KOKKOS_FUNCTION void operator()(std::int64_t k, std::int64_t& count, bool final) const {
    if (final) before[k] = count;
    count += runs[k].hits;
  }
};

struct ListHits {
  const TrackRun* runs;
  const std::int64_t* before;
  PathColumns columns;
  TargetParts parts;
  const std::int32_t* roots;
  TrackHit* hits;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const TrackRun& run = runs[k];
    const NearParts near(parts, roots[run.target]);
    const bool inside = parts.nodes[roots[run.target]].kind == PartKind::polygon;
    for (std::uint32_t h = 0; h < run.hits; ++h) {
      const std::uint32_t i = run.first + h;
      hits[before[k] + h] = {
          i, run.target,
          inside ? 0 : near.holder({columns.place(i), columns.direction(i)}, run.target).distance};
    }
  }
};

template <class Exec>
class Engine final : public PathEngine {
 public:
  Engine(const Exec& exec, const PathPoints& paths)
      : exec_(exec),
        latitude_(keep(paths.points.latitude)),
        longitude_(keep(paths.points.longitude)),
        time_(keep(paths.points.time)),
        columns_{latitude_.data(), longitude_.data(), time_.data()} {
    std::vector<PathBlock> blocks;
    blocks.reserve(time_.size() / block_points + paths.starts.size());
    for (std::size_t k = 1; k < paths.starts.size(); ++k) {
      const std::int64_t end = paths.starts[k];
      for (std::int64_t first = paths.starts[k - 1]; first < end; first += block_points) {
        blocks.push_back({{},
                          static_cast<std::uint32_t>(first),
                          static_cast<std::uint32_t>(std::min(block_points, end - first)),
                          paths.points.track[first],
                          first + block_points < end ? 1U : 0U});
      }
    }
    blocks_ = upload(exec_, "sheaf::Tracks::blocks", blocks);
    Kokkos::parallel_for("sheaf::Tracks::bound", Range<Exec>(exec_, 0, blocks_.size()),
                         BoundBlocks{columns_, blocks_.data()});
  }

  TrackCounts search(const std::shared_ptr<const TargetIndex>& index, const PathRules& rules,
                     bool keep_runs) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Tracks::follow");
    const std::int64_t targets = std::ssize(index->roots);
    TrackCounts counts{0, 0, std::vector<std::int64_t>(targets), 0, {}};
    run_count_ = kept_runs_ = kept_hits_ = items_ = 0;
    if (targets == 0 || blocks_.size() == 0) return counts;
    if (index != index_) take(index);
    list_blocks(rules);
    if (items_ == 0) return counts;

    // The counts, the number of runs and the sum of the distances come back in one copy.
    const auto tally = room(exec_, tally_, targets + 2, "sheaf::Tracks::tally");
    auto* const sums = reinterpret_cast<std::uint64_t*>(tally.data());
    room(exec_, run_counts_, items_, "sheaf::Tracks::run_counts");
    if (keep_runs) make_room_for_runs(items_ + 1024);
    while (true) {
      fill(exec_, tally, 0);
      const RunOutput output{runs_.data(), std::ssize(runs_), sums, sums + targets,
                             reinterpret_cast<double*>(sums + targets + 1)};
      rules.interpolate ? follow<true>(rules, output) : follow<false>(rules, output);
      const std::int64_t* found = landing_.fetch(exec_, tally.data(), tally.size());
      exec_.fence();
      run_count_ = found[targets];
      counts.hits_per_target.assign(found, found + targets);
      counts.hits = std::reduce(found, found + targets);
      counts.distance_sum = std::bit_cast<double>(found[targets + 1]);
      if (!keep_runs) return counts;
      if (run_count_ <= std::ssize(runs_)) break;
      make_room_for_runs(run_count_);
    }
    kept_runs_ = run_count_;
    kept_hits_ = counts.hits;
    return counts;
  }

  [[nodiscard]] std::int64_t run_count() const override { return run_count_; }

  [[nodiscard]] std::vector<TrackRun> runs() override {
    if (kept_runs_ == 0) return {};
    const auto before = room(exec_, runs_before_, items_, "sheaf::Tracks::runs_before");
    Kokkos::parallel_scan("sheaf::Tracks::count_runs", ScanRange<Exec>(exec_, 0, items_),
                          SumBefore{run_counts_.data(), before.data()});
    std::vector<TrackRun> runs;
    if constexpr (is_host<Exec>) resize_on_threads(runs, kept_runs_);
    TrackRun* ordered = is_host<Exec>
                            ? runs.data()
                            : room(exec_, ordered_, kept_runs_, "sheaf::Tracks::ordered").data();
    Kokkos::parallel_for("sheaf::Tracks::order_runs", Range<Exec>(exec_, 0, kept_runs_),
                         OrderRuns{runs_.data(), before.data(), ordered});
    const TrackRun* landed = landing_.fetch(exec_, ordered, kept_runs_);
    exec_.fence();
    if constexpr (!is_host<Exec>) runs.assign(landed, landed + kept_runs_);
    return runs;
  }

  [[nodiscard]] std::vector<TrackHit> hits() override {
    if (kept_hits_ == 0) return {};
    require_more_memory(space_of<Exec>, sizeof(TrackHit) * static_cast<double>(kept_hits_),
                        "finding " + std::to_string(kept_hits_) + " hits");
    const auto before = allocate<std::int64_t>(exec_, "sheaf::Tracks::hits_before", kept_runs_);
    const auto hits = allocate<TrackHit>(exec_, "sheaf::Tracks::hits", kept_hits_);
    const auto roots =
        borrow(exec_, "sheaf::Tracks::roots", std::span<const std::int32_t>(index_->roots));
    Kokkos::parallel_scan("sheaf::Tracks::count_hits", ScanRange<Exec>(exec_, 0, kept_runs_),
                          CountHits{runs_.data(), before.data()});
    Kokkos::parallel_for(
        "sheaf::Tracks::list_hits", uneven(kept_runs_),
        ListHits{runs_.data(), before.data(), columns_, parts_, roots.data(), hits.data()});
    return download(exec_, hits);
  }

  [[nodiscard]] std::vector<StretchSums> measure(std::span<const Stretch> stretches,
                                                 double moving_speed,
                                                 std::uint64_t max_gap) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Tracks::measure");
    const auto given = borrow(exec_, "sheaf::Tracks::stretches", stretches);
    const auto sums = allocate<StretchSums>(exec_, "sheaf::Tracks::sums", stretches.size());
    Kokkos::parallel_for(
        "sheaf::Tracks::measure", uneven(std::ssize(stretches)),
        MeasureStretches{columns_, given.data(), moving_speed, max_gap, sums.data()});
    return download(exec_, sums);
  }

  [[nodiscard]] std::vector<std::uint32_t> near_since(double metres) const override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Tracks::stops");
    const std::int64_t size = std::ssize(time_);
    require_more_memory(space_of<Exec>, 39.0 * static_cast<double>(size),
                        "finding the stops of " + std::to_string(size) + " points");
    using Corner = BoxPyramid::Corner;
    const auto points = allocate<Corner>(exec_, "sheaf::Tracks::directions", size);
    const auto corners = allocate<Corner>(exec_, "sheaf::Tracks::corners", 2 * (size / 7 + 1));
    const auto since = allocate<std::uint32_t>(exec_, "sheaf::Tracks::since", size);
    BoxPyramid pyramid{points.data(), corners.data(), {}};
    for (int level = 0; size >> (BoxPyramid::bits * level) > 0; ++level) {
      const std::int64_t boxes = size >> (BoxPyramid::bits * level);
      pyramid.first[level + 1] = level == 0 ? 0 : pyramid.first[level] + boxes;
      Kokkos::parallel_for("sheaf::Tracks::pyramid", Range<Exec>(exec_, 0, boxes),
                           FillPyramid{columns_, pyramid, level});
    }
    Kokkos::parallel_for("sheaf::Tracks::near_since", uneven(size),
                         FindNearSince{pyramid, squared_chord_of(metres), since.data()});
    return download(exec_, since);
  }

  [[nodiscard]] std::vector<std::uint8_t> too_fast(double speed) const override {
    const auto flags = allocate<std::uint8_t>(exec_, "sheaf::Tracks::too_fast", time_.size());
    Kokkos::parallel_for("sheaf::Tracks::too_fast", Range<Exec>(exec_, 0, time_.size()),
                         FindTooFast{columns_, speed, flags.data()});
    return download(exec_, flags);
  }

 private:
  /// A device has threads to spare, and waits for the slowest.
  static constexpr std::int64_t block_points = is_host<Exec> ? 32 : 16;

  template <class T>
  Vector<Exec, const T> keep(const std::vector<T>& column) const {
    return borrow_staged(exec_, "sheaf::Tracks::paths", std::span<const T>(column));
  }

  [[nodiscard]] DynamicRange<Exec> uneven(std::int64_t items) const {
    DynamicRange<Exec> range(exec_, 0, items);
    range.set_chunk_size(static_cast<int>(std::clamp<std::int64_t>(items / 1024, 1, 4096)));
    return range;
  }

  /// Where the space can read an array of the index.
  template <class T>
  const T* send(const std::vector<T>& values, Vector<Exec, T>& buffer) const {
    if constexpr (is_host<Exec>) {
      return values.data();
    } else {
      if (values.empty()) return nullptr;
      const auto copy = room(exec_, buffer, std::ssize(values), "sheaf::Tracks::targets");
      Kokkos::deep_copy(exec_, copy, as_view(std::span<const T>(values)));
      return copy.data();
    }
  }

  void take(const std::shared_ptr<const TargetIndex>& index) {
    index_ = nullptr;
    const PolygonArrays& polygons = index->polygons;
    const auto rounds = room(exec_, rounds_, std::ssize(index->capsules), "sheaf::Tracks::rounds");
    parts_ = {send(index->nodes, nodes_),
              rounds.data(),
              {send(polygons.polygons, polygons_), send(polygons.slab_starts, slab_starts_),
               send(polygons.edges, edges_), send(polygons.vertices, vertices_)}};
    Kokkos::parallel_for("sheaf::Tracks::rounds", Range<Exec>(exec_, 0, rounds.size()),
                         PrepareRounds{send(index->capsules, capsules_), rounds.data()});
    index_ = index;
  }

  /// Lists the blocks that come near a target, so that no thread of the search is idle.
  void list_blocks(const PathRules& rules) {
    const std::int64_t blocks = std::ssize(blocks_);
    room(exec_, crowds_, blocks, "sheaf::Tracks::crowds");
    room(exec_, listed_, blocks, "sheaf::Tracks::listed");
    const bool has_period = rules.from != TrackPoints::no_time;
    Kokkos::parallel_for(
        "sheaf::Tracks::sort_blocks", Range<Exec>(exec_, 0, blocks),
        SortBlocks{blocks_.data(), time_.data(), parts_, rules, has_period, crowds_.data()});
    std::uint32_t count = 0;
    Kokkos::parallel_scan("sheaf::Tracks::list_blocks", ScanRange<Exec>(exec_, 0, blocks),
                          ListBlocks{crowds_.data(), listed_.data()}, count);
    items_ = count;
  }

  template <bool Interpolate>
  void follow(const PathRules& rules, const RunOutput& output) const {
    Kokkos::parallel_for(
        "sheaf::Tracks::follow", uneven(items_),
        FollowBlocks<Interpolate>{blocks_.data(), crowds_.data(), listed_.data(), columns_, parts_,
                                  rules, output, run_counts_.data()});
  }

  void make_room_for_runs(std::int64_t count) {
    if (count <= std::ssize(runs_)) return;
    if (count > UINT32_MAX)
      throw std::length_error("more than 4,294,967,295 stays in targets are beyond the limit");
    runs_ = {};
    require_more_memory(space_of<Exec>, sizeof(TrackRun) * static_cast<double>(count),
                        "finding " + std::to_string(count) + " stays in targets");
    room(exec_, runs_, count, "sheaf::Tracks::runs");
  }

  Exec exec_;
  Vector<Exec, const double> latitude_;
  Vector<Exec, const double> longitude_;
  Vector<Exec, const std::int64_t> time_;
  PathColumns columns_;
  Vector<Exec, PathBlock> blocks_;

  std::shared_ptr<const TargetIndex> index_;
  TargetParts parts_{};
  Vector<Exec, TargetNode> nodes_;
  Vector<Exec, Capsule> capsules_;
  Vector<Exec, RoundPart> rounds_;
  Vector<Exec, SlabbedPolygon> polygons_;
  Vector<Exec, std::uint32_t> slab_starts_;
  Vector<Exec, std::uint32_t> edges_;
  Vector<Exec, PlanePoint> vertices_;

  Vector<Exec, Crowd> crowds_;
  Vector<Exec, std::uint32_t> listed_;
  Vector<Exec, std::uint32_t> run_counts_;
  Vector<Exec, std::uint32_t> runs_before_;
  Vector<Exec, std::int64_t> tally_;
  Vector<Exec, TrackRun> runs_;
  Vector<Exec, TrackRun> ordered_;
  Landing<Exec> landing_;
  std::int64_t items_ = 0;
  std::int64_t run_count_ = 0;
  std::int64_t kept_runs_ = 0;
  std::int64_t kept_hits_ = 0;
};

}  // namespace

template <class Exec>
std::unique_ptr<PathEngine> make_path_engine_on(const Exec& exec, const PathPoints& paths) {
  return std::make_unique<Engine<Exec>>(exec, paths);
}

template std::unique_ptr<PathEngine> make_path_engine_on(const Instance&, const PathPoints&);

}  // namespace sheaf::detail
