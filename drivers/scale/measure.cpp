#include "scale/measure.hpp"

#include <set>

#include <fmt/format.h>

#include "run/summary.hpp"
#include "scale/machine.hpp"
#include "scale/runner.hpp"

namespace sheaf::scale {
namespace {

namespace fs = std::filesystem;

Record empty_record(const Study& study, const Plan& plan, const Program& program,
                    Fingerprints& files) {
  const input::Value& keys = study.keys;
  Record record{fs::path(study.file).filename(), plan.problem, keys["scaling"].text(),
                keys["phase"].text(), study.size_keys.empty() ? "" : study.size_keys[0]};
  if (keys.has("tolerance")) record.tolerance = keys["tolerance"].real();
  Machine& machine = record.machines.emplace_back(describe_machine(study));
  for (const auto& row : program.build) machine.build[row[0]] = row[1];
  machine.build["checksum"] = files.of(program.command.back());
  return record;
}

/// The finished points of an earlier start, by their ids. Its ceilings go to `record`.
std::map<std::string, Point> resume(const fs::path& file, Record& record, run::Terminal& terminal) {
  std::map<std::string, Point> points;
  if (!fs::exists(file)) return points;
  const Record earlier = read_record(file);
  Machine& now = record.machines[0];
  const Machine& then = earlier.machines.at(0);
  const char* changed = then.build != now.build                                  ? "build"
                        : then.name != now.name || then.hardware != now.hardware ? "machine"
                        : then.method != now.method || earlier.tolerance != record.tolerance
                            ? "launcher, repeats, tolerance or environment"
                            : nullptr;
  if (changed != nullptr) {
    terminal.note(
        fmt::format("the {} changed since the interruption, so all points run again", changed));
    return points;
  }
  now.ceilings = then.ceilings;
  for (const Point& point : earlier.points) {
    if (point.done()) points.emplace(point.id, point);
  }
  return points;
}

/// The measurements of an earlier start, under the labels that the study has now.
Point relabelled(Point point, const Point& planned) {
  point.settings = planned.settings;
  point.variant = planned.variant;
  point.size_label = planned.size_label;
  point.size_setting = planned.size_setting;
  return point;
}

void add_ceiling(Runner& runner, const Task& task, const Placement& placement, Machine& machine,
                 run::Terminal& terminal) {
  if (std::ranges::count(machine.ceilings, placement, &Ceiling::placement) > 0) return;
  try {
    machine.ceilings.push_back(runner.measure_ceiling(task, placement));
  } catch (const Runner::Failure& failure) {
    terminal.note(fmt::format("no ceilings for {}: {}", placement.label(), failure.what()));
  }
}

/// With the points that are still to be taken over, so that a second interruption loses none.
void save_progress(Record record, const std::map<std::string, Point>& waiting,
                   const fs::path& directory) {
  for (const auto& entry : waiting) record.points.push_back(entry.second);
  run::Outputs outputs(directory);
  outputs.write(progress_file, run::to_text(as_json(record)));
  outputs.publish(false);
}

}  // namespace

Record measure_study(const Study& study, const Program& program, const fs::path& directory,
                     bool quiet) {
  undo_thread_binding();
  Fingerprints files;
  const Plan plan = make_plan(study, files);
  Record record = empty_record(study, plan, program, files);
  Machine& machine = record.machines[0];
  Runner runner(study, program.command, directory);
  run::Terminal terminal(quiet);
  std::map<std::string, Point> earlier = resume(directory / progress_file, record, terminal);

  std::set<std::string> checked;
  for (const Task& task : plan.tasks) {
    if (!earlier.contains(task.point.id) && checked.insert(task.point.problem).second)
      runner.check(task);
  }
  for (const Task& task : plan.tasks) {
    const auto kept = earlier.extract(task.point.id);
    Point point = kept ? relabelled(kept.mapped(), task.point) : runner.measure(task, record);
    point.machine = machine.name;
    files.require_unchanged();
    record.points.push_back(point);
    save_progress(record, earlier, directory);
    if (!quiet) {
      const std::string outcome = kept ? "kept from the interrupted study"
                                  : point.done()
                                      ? fmt::format("{:.3g} s", point.runs.back().at(record.phase))
                                      : "failed: " + point.failure;
      fmt::print(stderr, "[{}/{}] {}: {}\n", record.points.size(), plan.tasks.size(),
                 record.label(point), outcome);
    }
    if (point.done() && study.keys["ceilings"].boolean())
      add_ceiling(runner, task, point.placement, machine, terminal);
  }
  return record;
}

}  // namespace sheaf::scale
