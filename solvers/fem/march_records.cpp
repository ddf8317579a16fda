#include "sheaf/solvers/fem/detail/march_records.hpp"

#include <cmath>
#include <span>

namespace sheaf::detail {
namespace {

using Values = std::vector<double>;

constexpr const char* foreign = "the checkpoint is not of this problem";

void append(Values& all, std::span<const double> more) {
  all.insert(all.end(), more.begin(), more.end());
}

class Unpacker {
 public:
  explicit Unpacker(const Values& packed) : rest_(packed) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  Values take(double count) {
    require(count >= 0 && count <= static_cast<double>(rest_.size()), foreign);
    Values taken(rest_.begin(), rest_.begin() + static_cast<std::int64_t>(count));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  double number() { return take(1)[0]; }
  Point point() { return point_of(take(3), 0); }

 private:
  std::span<const double> rest_;
};

}  // namespace

const Values& part_of(const FemCheckpoint& saved, std::string_view name, std::int64_t size) {
  const auto found = saved.find(std::string(name));
  require(found != saved.end() && (size < 0 || std::ssize(found->second) == size), foreign);
  return found->second;
}

Values packed_totals(const std::vector<Point>& loads, const FemResult& result) {
  Values all;
  append(all, loads.back());
  for (std::size_t b = 0; b < result.boundaries.size(); ++b) {
    for (const Point& part :
         {result.boundaries[b].reaction, loads[b], result.boundaries[b].reaction_moment})
      append(all, part);
  }
  return all;
}

std::int64_t totals_size(const FemProblem& problem) {
  return 3 + 9 * std::ssize(problem.boundaries);
}

void put_totals(const Values& totals, FemResult& result) {
  result.source = point_of(totals, 0);
  result.boundaries.clear();
  for (std::int64_t k = 1; 3 * k < std::ssize(totals); k += 3)
    result.boundaries.push_back(
        {point_of(totals, k), point_of(totals, k + 1), point_of(totals, k + 2)});
}

FemCheckpoint packed_progress(const FemResult& result) {
  FemCheckpoint saved;
  saved["counts"] = {static_cast<double>(result.newton_iterations),
                     static_cast<double>(result.total_iterations),
                     static_cast<double>(result.cut_increments),
                     static_cast<double>(result.preconditioner_setups)};
  Values& all = saved["increments"];
  for (const Increment& each : result.increments) {
    append(all, std::array{each.time, 1.0 * each.step, each.factor, 1.0 * each.iterations,
                           static_cast<double>(each.residuals.size())});
    append(all, each.residuals);
    all.push_back(each.largest);
    append(all, each.load);
    for (const Point& reaction : each.reactions) append(all, reaction);
    append(all, each.probes);
  }
  Values& histories = saved["probes"];
  for (const ProbeResult& probe : result.probes) append(histories, probe.history);
  return saved;
}

void put_progress(const FemCheckpoint& saved, const FemProblem& problem, FemResult& result) {
  const Values& counts = part_of(saved, "counts", 4);
  result.newton_iterations = std::llround(counts[0]);
  result.total_iterations = std::llround(counts[1]);
  result.cut_increments = static_cast<int>(counts[2]);
  result.preconditioner_setups = static_cast<int>(counts[3]);
  const auto probes = static_cast<double>(problem.probes.size());
  for (Unpacker in(part_of(saved, "increments")); !in.done();) {
    Increment& each = result.increments.emplace_back(
        Increment{in.number(), static_cast<int>(in.number()), in.number(),
                  static_cast<int>(in.number()), in.take(in.number()), in.number(), in.point()});
    for (std::size_t b = 0; b < problem.boundaries.size(); ++b)
      each.reactions.push_back(in.point());
    each.probes = in.take(probes * components_of(problem.physics));
  }
  const Values& histories = part_of(saved, "probes");
  Unpacker in(histories);
  for (ProbeResult& probe : result.probes)
    probe.history = in.take(static_cast<double>(histories.size()) / probes);
}

FemResult snapshot_of(const FemResult& result) {
  FemResult made;
  made.state = result.state;
  made.measure = result.measure;
  made.probes = result.probes;
  made.boundaries = result.boundaries;
  made.source = result.source;
  made.total_reaction = result.total_reaction;
  made.total_load = result.total_load;
  made.total_reaction_moment = result.total_reaction_moment;
  made.peaks = result.peaks;
  made.lines = result.lines;
  made.temperature = result.temperature;
  made.solve.converged = true;
  return made;
}

}  // namespace sheaf::detail
