#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <CLI/CLI.hpp>

#include "assist/commands.hpp"
#include "commands.hpp"
#include "input/input_file.hpp"
#include "input/satscan_parameters.hpp"
#include "run/agreement.hpp"
#include "run/memory_watch.hpp"
#include "sheaf/kernels/host/detail/memory_limits.hpp"
#include "sheaf/solvers/scope.hpp"

namespace {

using namespace sheaf;
using commands::Status;

template <class Request>
void add_shared_options(CLI::App& command, Request& request, const std::string& set_help) {
  command.add_option("--set", request.settings, set_help)
      ->type_name("KEY.PATH=VALUE")
      ->allow_extra_args(false);
  command.add_option("--output", request.output, "The folder for results")->type_name("DIR");
  command.add_flag("--json", request.json, "Print JSON instead of a table");
  command.add_flag("--quiet", request.quiet, "Print no table, notes or progress");
}

void add_input_options(CLI::App& command, run::Request& request) {
  command
      .add_option("input", request.file,
                  "A YAML input, a SaTScan .prm file, or an Abaqus or CalculiX .inp deck")
      ->required()
      ->type_name("FILE");
  command.add_option("--space", request.space, "auto, openmp or cuda")->type_name("SPACE");
  command.add_option("--threads", request.threads, "Host threads")->type_name("N");
  add_shared_options(command, request, "Override a key; may be repeated");
}

void add_study_options(CLI::App& command, commands::StudyRequest& request) {
  command.add_option("study", request.files, "A YAML study; with --merge, scaling.json files")
      ->required()
      ->type_name("FILE");
  command.add_flag("--merge", request.merge, "Make one report of finished studies");
  add_shared_options(command, request, "Override a key of the study or of its input");
}

/// `sheaf study.prm` is how scripts call SaTScan, and other inputs may leave out `run` too.
/// Puts that word in, and takes out SaTScan's own flags.
std::vector<input::SatscanSetting> take_shorthands(std::vector<const char*>& arguments) {
  if (arguments.size() > 1 && input::is_input_name(arguments[1]))
    arguments.insert(arguments.begin() + 1, "run");
  if (arguments.size() > 2 && input::is_satscan_name(arguments[2]) &&
      input::is_listed("run check", arguments[1]))
    return input::take_satscan_overrides(arguments);
  return {};
}

Status dispatch(int argc, char** argv, const run::Ranks& ranks) {
  CLI::App app("A solver suite for OpenMP and CUDA, run from short YAML files.", "sheaf");
  app.set_version_flag("--version", "sheaf " SHEAF_VERSION);
  app.require_subcommand(0, 1);
  run::Request request;
  std::string problem;
  CLI::App* run = app.add_subcommand("run", "Solve the problem that an input describes");
  add_input_options(*run, request);
  CLI::App* check =
      app.add_subcommand("check", "Validate an input and its files; print sizes and memory");
  add_input_options(*check, request);
  commands::StudyRequest study;
  CLI::App* scale =
      app.add_subcommand("scale", "Time an input over spaces, threads, ranks or sizes");
  add_study_options(*scale, study);
  std::string action;
  CLI::App* point = app.add_subcommand("scale-point")->group("");  // for `scale` alone
  point->add_option("action", action)->required();
  point->add_option("request", request.file)->required();
  CLI::App* init = app.add_subcommand("init", "Print a commented input to start from");
  init->add_option("problem", problem, "One of those that `sheaf info` lists, or scale")
      ->required()
      ->type_name("PROBLEM");
  CLI::App* keys = app.add_subcommand("keys", "Print the reference of all YAML keys");
  CLI::App* info = app.add_subcommand("info", "Print the version, spaces, devices and libraries");
  assist::Commands assistance(app);
  const auto agree_on = [&](const std::string& command) {
    run::require_same(ranks.communicator(), "the version", SHEAF_VERSION);
    run::require_same(ranks.communicator(), "the command", command);
  };
  std::vector<const char*> arguments(argv, argv + argc);
  const std::vector<input::SatscanSetting> overrides = take_shorthands(arguments);
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::ParseError& error) {
    agree_on(error.get_exit_code() == 0 ? "a call for help" : "not valid");
    if (ranks.communicator().rank() == 0) app.exit(error);
    return error.get_exit_code() == 0 ? commands::done : commands::bad_input;
  }
  agree_on(app.get_subcommands().empty() ? "missing" : app.get_subcommands()[0]->get_name());
  if (run::launched_processes() > ranks.communicator().size()) {
    // Each process would do the whole run, and write over the others' results.
    throw input::Error("the launcher",
                       "it started several processes, but they cannot reach each other; "
                       "use the launcher of sheaf's own MPI, which is " +
                           run::Ranks::library());
  }
  if (!overrides.empty())
    request.document = input::load_satscan_parameters(request.file, overrides);
  if (run->parsed()) return commands::run(request, ranks);
  if (check->parsed()) return commands::check(request, ranks);
  if (scale->parsed()) return commands::scale(study, argc);
  if (point->parsed()) return commands::scale_point(action, request.file, ranks);
  if (init->parsed()) return commands::init(problem);
  if (keys->parsed()) return commands::keys();
  if (info->parsed()) return commands::info();
  if (assistance.run()) return commands::done;
  if (ranks.communicator().rank() == 0) std::fputs(app.help().c_str(), stderr);
  return commands::bad_input;
}

constexpr auto too_large = "the problem is too large for the memory that is free";
constexpr auto untouched = "; earlier results are untouched";

std::string out_of_memory() {
  return too_large + (" under " + detail::describe(detail::nearest_memory_limit())) + untouched;
}

struct Ending {
  Status status;
  std::string message;
};

Ending attempt(int argc, char** argv, const run::Ranks& ranks) {
  try {
    const Status status = dispatch(argc, argv, ranks);
    if (std::fflush(stdout) == 0) return {status, {}};
    return {commands::other_error, "cannot write to standard output"};
  } catch (const input::Error& error) {
    return {commands::bad_input, error.what()};
  } catch (const formats::InputError& error) {
    return {commands::bad_input, error.what()};
  } catch (const NoDevice& error) {
    return {commands::bad_input, error.what()};
  } catch (const std::length_error& error) {
    return {commands::bad_input, error.what()};
  } catch (const std::bad_alloc&) {
    return {commands::bad_input, out_of_memory()};
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::not_enough_memory) return {commands::bad_input, out_of_memory()};
    return {commands::other_error, error.what()};
  } catch (const Cancelled&) {
    return {commands::other_error,
            "interrupted; no results were written, and earlier ones are untouched"};
  } catch (const std::exception& error) {
    const std::string cause = error.what();
    const auto says = [&](const char* words) { return cause.find(words) != std::string::npos; };
    if (!is_failed_allocation(error)) return {commands::other_error, cause};
    const std::string on_device = too_large + std::string(" on the device") + untouched;
    return {commands::bad_input,
            (says("Cuda") || says("cuda") ? on_device : out_of_memory()) + "\n" + cause};
  }
}

/// An archive carries the time zone database, which a bare system lacks. The user's TZDIR wins.
void use_carried_time_zones() {
  std::error_code absent;
  const std::filesystem::path zones =
      std::filesystem::read_symlink("/proc/self/exe", absent).parent_path() / SHEAF_CARRIED_ZONES;
  if (!absent && is_directory(zones, absent)) setenv("TZDIR", zones.c_str(), 0);
}

}  // namespace

int main(int argc, char** argv) {
  use_carried_time_zones();
  const run::MemoryWatch watch;
  const run::Ranks ranks;
  const auto [status, message] = attempt(argc, argv, ranks);
  return ranks.finish(status, message);
}
