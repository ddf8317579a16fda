#include "scale/runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "scale/answers.hpp"
#include "scale/handoff.hpp"

namespace sheaf::scale {
namespace {

namespace fs = std::filesystem;

constexpr double seconds_for_ceilings = 120;

Run read_run(const Json& summary, double seconds) {
  Run run{{"process", seconds}, {"peak_host_bytes", summary.at("execution").at("peak_host_bytes")}};
  for (const char* phase : phases) run["total"] += run[phase] = summary.at("timings").at(phase);
  return run;
}

}  // namespace

Runner::Runner(const Study& study, Command program, const fs::path& directory)
    : study_(study), program_(std::move(program)), scratch_(directory / ".sheaf-runs") {
  // Not the output folder itself, whose lock Outputs waits for.
  fs::create_directories(scratch_);
  lock_ = {scratch_, O_RDONLY};
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw std::runtime_error("another study is running in " + directory.string());
}

Runner::~Runner() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

Ending Runner::start(const char* action, run::Request request, const Placement& placement,
                     double seconds) {
  // Nothing of an earlier run may be left for this one to read or resume.
  request.output = scratch_ / "results";
  std::error_code ignored;
  fs::remove_all(*request.output, ignored);
  write_request(scratch_ / "request", request);

  Command command;
  if (placement.ranks > 1) {
    const std::string_view blank = "{threads}";
    for (const input::Value& given : study_.keys["launcher"].items()) {
      std::string& word = command.emplace_back(given.text());
      const std::size_t at = word.find(blank);
      if (at == std::string::npos) continue;
      if (placement.threads == 0) throw Failure("the launcher's {threads} needs execution.threads");
      word.replace(at, blank.size(), std::to_string(placement.threads));
    }
    // Ranks that are not bound would each bind their threads from the first core.
    if (std::ranges::count(command, "none") > 0 &&
        (std::getenv("OMP_PROC_BIND") != nullptr || std::getenv("OMP_PLACES") != nullptr))
      command.insert(command.begin(), {"env", "OMP_PROC_BIND=false"});
    command.insert(command.end(), {"-n", std::to_string(placement.ranks)});
  }
  command.insert(command.end(), program_.begin(), program_.end());
  command.insert(command.end(), {"scale-point", action, fs::absolute(scratch_ / "request")});

  const run::Stopwatch watch;
  const auto wanted = [&] { return interrupts_.update({}); };
  Ending ending =
      run_process(command, scratch_, [&] { return wanted() && watch.seconds() < seconds; });
  if (!wanted()) throw Cancelled();
  return ending;
}

void Runner::check(const Task& task) {
  run::Request request = task.request;
  request.space = "openmp";
  const Ending ending = start("check", request, {}, HUGE_VAL);
  // What is too large here may fit in the point's own space or ranks, so its run decides.
  const bool too_large = std::ranges::any_of(
      std::array{" memory", "does not fit under", "2147483647"},
      [&](const char* words) { return ending.message.find(words) != std::string::npos; });
  if (ending.status == 2 && !too_large)
    throw input::Error(joined({study_.file, task.point.variant, task.point.size_label}),
                       ending.message);
}

Point Runner::measure(const Task& task, const Record& record) {
  const input::Value& keys = study_.keys;
  const double limit = keys.has("time_limit") ? keys["time_limit"].real() : HUGE_VAL;
  const run::Stopwatch watch;
  Point point = task.point;
  try {
    if (point.placement.ranks > 1 && !Communicator::built_with_mpi())
      throw Failure("MPI is not built in");
    for (std::int64_t k = -keys["warmup"].integer(); k < keys["repeats"].integer(); ++k) {
      const Ending ending =
          start("run", task.request, task.point.placement, limit - watch.seconds());
      if (ending.stopped) throw Failure(fmt::format("it passed the time limit of {:g} s", limit));
      if (ending.status != 0) throw Failure(ending.message);
      const fs::path file = scratch_ / "results/summary.json";
      if (!fs::exists(file)) throw Failure("the launcher ended without running sheaf");
      Json summary = read_json(file);
      const Json& execution = summary.at("execution");
      if (execution.at("ranks") != point.placement.ranks) {
        throw Failure(fmt::format("the launcher started {} ranks, not {}",
                                  execution["ranks"].dump(), point.placement.ranks));
      }
      if (k < 0) continue;
      point.runs.push_back(read_run(summary, ending.seconds));
      if (k == 0) {
        point.placement.threads = execution.at("threads");
        point.device = execution.at("device");
        point.results = summary.at("results");
        point.input = summary.at("input");
        point.input["output"].erase("directory");
      } else if (point.unsteady.empty()) {
        point.unsteady = compare_answers(record, point, summary.at("results")).fault;
      }
    }
  } catch (const Failure& failure) {
    point.failure = failure.what();
  }
  return point;
}

Ceiling Runner::measure_ceiling(const Task& task, const Placement& placement) {
  const Ending ending = start("ceilings", task.request, task.point.placement, seconds_for_ceilings);
  if (ending.stopped)
    throw Failure(fmt::format("it passed the time limit of {} s", seconds_for_ceilings));
  if (ending.status != 0) throw Failure(ending.message);
  const Json rates = read_json(scratch_ / "results/ceilings.json");
  return {placement, rates.at("bytes_per_second"), rates.at("flops_per_second")};
}

}  // namespace sheaf::scale
