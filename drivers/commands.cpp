#include "commands.hpp"

#include <fmt/format.h>
#include <png.h>
#include <zlib.h>

#include "input/describe.hpp"
#include "run/agreement.hpp"
#include "run/checkpoint.hpp"
#include "run/summary.hpp"
#include "scale/study.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/solvers/detail/device_start.hpp"
#include "sheaf/solvers/scope.hpp"

namespace sheaf::commands {

void print_table(const report::Table& rows, std::FILE* out) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  for (const auto& row : rows) {
    for (std::size_t c = 0; c + 1 < row.size(); ++c) fmt::print(out, "{:<{}}  ", row[c], widths[c]);
    fmt::print(out, "{}\n", row.back());
  }
}

namespace {

/// A study times the GPU's start apart from the phases, so it puts off nothing.
Scope start_kokkos(const run::Request& request, const run::LoadedInput& input,
                   const run::Ranks& ranks) {
  if (!request.timed || input.space == Space::openmp) detail::defer_device();
  return Scope(ranks.threads(input.threads));
}

/// Several ranks are for large problems, and must all choose alike.
run::SpaceChoice choose_space(const run::LoadedInput& input, const Scope& scope,
                              const Communicator& comm) {
  const bool open = input.automatic && comm.size() == 1;
  const run::SpaceChoice choice = open ? run::SpaceChoice::open(scope.threads()) : input.space;
  choice.foresee({});
  return choice;
}

/// A job, and what must outlive it.
struct Started {
  Started(const run::Request& request, const run::LoadedInput& input, const run::Ranks& ranks)
      : scope(start_kokkos(request, input, ranks)),
        terminal(request.quiet || ranks.communicator().rank() > 0),
        job(input.value, choose_space(input, scope, ranks.communicator()), ranks.communicator(),
            terminal) {}

  Scope scope;
  run::Terminal terminal;
  run::Job job;
};

void print_results(const run::Job& job, const std::filesystem::path& folder, std::FILE* out) {
  for (const auto& table : job.tables) {
    print_table(table.second, out);
    fmt::print(out, "\n");
  }
  report::Table rows = run::result_rows(job);
  const auto& [read, setup, solve, write, parts] = job.timings;
  rows.push_back(
      {"space", fmt::format("{} ({})", to_string(job.space()), device_name(job.space()))});
  rows.push_back({"seconds", fmt::format("read {:.3f}, setup {:.3f}, solve {:.3f}, write {:.3f}",
                                         read, setup, solve, write)});
  rows.push_back({"report", folder / "report.html"});
  print_table(rows, out);
}

}  // namespace

Status run(const run::Request& request, const run::Ranks& ranks) {
  const run::LoadedInput input = run::load_input(request);
  run::require_same_input(ranks.communicator(), input.value);
  run::catch_interrupts();
  std::FILE* out = run::reserve_standard_output();
  run::Outputs outputs(input.value["output"]["directory"].path(), ranks.communicator());
  auto [scope, terminal, job] = Started(request, input, ranks);
  try {
    input.problem.run(job, outputs);
    job.file_progress("write")(1);
  } catch (const Cancelled&) {
    const std::optional<std::filesystem::path> checkpoint = run::usable_checkpoint(job);
    if (!checkpoint) throw;
    throw std::runtime_error(
        "interrupted; earlier results are untouched, and the same command resumes from " +
        checkpoint->string());
  }
  terminal.clear();

  const bool failed = !job.failure.empty();
  const run::Json summary = run::make_summary(job, scope.threads(), outputs.names());
  if (!job.leads()) return outputs.leave(), failed ? numerics_failed : done;
  const std::filesystem::path folder = run::publish(job, outputs, summary, request.file);
  if (request.json) {
    fmt::print(out, "{}", run::to_text(summary));
  } else if (!request.quiet && !failed) {
    print_results(job, folder, out);
  }
  if (std::fflush(out) != 0) throw std::runtime_error("cannot write to standard output");
  if (failed) {
    fmt::print(stderr, "sheaf: {}\nThe summary and report are in {}\n", job.failure,
               folder.string());
  }
  return failed ? numerics_failed : done;
}

Status check(const run::Request& request, const run::Ranks& ranks) {
  const run::LoadedInput input = run::load_input(request);
  run::require_same_input(ranks.communicator(), input.value);
  auto [scope, terminal, job] = Started(request, input, ranks);
  input.problem.check(job);
  terminal.clear();
  job.results["space"] = to_string(job.space());
  job.results["available_bytes"] = static_cast<std::int64_t>(available_bytes(job.space()));
  if (request.json) {
    fmt::print("{}", run::to_text(job.results));
  } else if (!request.quiet) {
    fmt::print("{} is valid\n", request.file);
    print_table(run::flatten(job.results));
  }
  return done;
}

Status init(const std::string& problem) {
  fmt::print("{}", input::starter_input(problem == "scale"
                                            ? scale::study_keys()
                                            : run::all_keys(run::find_problem(problem, "init"))));
  return done;
}

Status keys() {
  fmt::print(
      "# Keys\n\n`sheaf keys` prints this page. N stands for a position in a list, from 0.\n");
  for (const run::Problem& problem : run::problems()) {
    fmt::print("\n{}", input::key_reference(run::all_keys(problem)));
  }
  fmt::print("\n{}", input::key_reference(scale::study_keys()));
  return done;
}

report::Table build_rows() {
  return {{"sheaf", SHEAF_VERSION},
          {"Kokkos", Scope::kokkos_version()},
          {"KokkosKernels", Scope::kokkos_kernels_version()},
          {"LAPACK", SHEAF_LAPACK},
          {"MPI", run::Ranks::library()},
          {"yaml-cpp", SHEAF_YAML_CPP_VERSION},
          {"NetCDF", formats::has_netcdf() ? formats::netcdf_version() : "not built in"},
          {"zlib", zlibVersion()},
          {"libpng", png_get_libpng_ver(nullptr)},
          {"compiler", SHEAF_COMPILER}};
}

Status info() {
  const Scope scope(0);
  const report::Table build = build_rows();
  report::Table rows{build[0]};
  for (const Space space : built_spaces()) {
    rows.push_back(
        {"space " + to_string(space),
         fmt::format("{}, {}", device_name(space), detail::format_bytes(available_bytes(space)))});
  }
  rows.push_back({"problems", fmt::format("{}", fmt::join(run::problem_names(), ", "))});
  rows.insert(rows.end(), build.begin() + 1, build.end());
  print_table(rows);
  return done;
}

}  // namespace sheaf::commands
