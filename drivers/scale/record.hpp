#pragma once

// What a study measured: the content of scaling.json. All else is derived from it.

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/scaling.hpp"

namespace sheaf::scale {

using run::Json;

/// The parts of a run's total time.
inline constexpr std::array phases{"read", "setup", "solve", "write"};
/// All the times that a run has.
inline constexpr std::array run_times{"read", "setup", "solve", "write", "total", "process"};

struct Placement {
  std::string space;
  int threads = 0;  ///< On each rank. 0, until a run tells, if it is left to the default.
  int ranks = 1;

  bool operator==(const Placement&) const = default;
  [[nodiscard]] bool on_host() const { return space == "openmp"; }
  /// Threads in all, or GPUs.
  [[nodiscard]] int workers() const { return on_host() ? threads * ranks : ranks; }
  [[nodiscard]] std::string label() const;
};

struct Ceiling {
  Placement placement;
  double bytes_per_second = 0;
  double flops_per_second = 0;
};

struct Machine {
  std::string name;
  Json hardware;
  Json build;
  Json method;  ///< The launcher, the warm-up, the repeats and the environment.
  std::vector<Ceiling> ceilings;
};

/// Seconds for each of run_times, and "peak_host_bytes".
using Run = std::map<std::string, double>;

struct Point {
  std::string machine;
  std::string id;       ///< The same for the same input and placement.
  std::string problem;  ///< The same for the same input and data, wherever they ran.
  Placement placement;
  std::map<std::string, std::string> settings;  ///< The swept keys outside `execution`.
  std::string variant;                          ///< Those that do not set the size, in words.
  std::string size_label;
  double size_setting = 0;  ///< The size key's value as a number, or 0.
  std::string failure;
  std::vector<Run> runs;
  std::string unsteady;  ///< How the answers of two repeats differed, if they did.
  std::string device;
  Json input;  ///< As in the first timed run's summary.json.
  Json results;

  [[nodiscard]] bool done() const { return failure.empty(); }
};

struct Record {
  std::string title;
  std::string problem;
  std::string scaling;
  std::string phase;
  std::string size_key;
  std::optional<double> tolerance;
  std::vector<Machine> machines;
  std::vector<Point> points;

  /// What the problem says of itself.
  [[nodiscard]] const run::Scaling& declared() const;
  /// Names a GPU's host threads only where they vary.
  [[nodiscard]] std::string placement_label(const Point& point) const;
  /// Tells a point from the others.
  [[nodiscard]] std::string label(const Point& point) const;
};

Json as_json(const Record& record);

/// Throws input::Error unless the file holds a record of a version that is known.
Record read_record(const std::filesystem::path& file);

/// Machines of one name are numbered. Throws input::Error if the studies are of different kinds.
Record merge_records(const std::vector<std::string>& files);

/// Throws formats::InputError or input::Error.
Json read_json(const std::filesystem::path& file);

/// The words that are not empty, with commas between them.
std::string joined(const std::vector<std::string>& words);

}  // namespace sheaf::scale
