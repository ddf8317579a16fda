#pragma once

#include <filesystem>

#include "run/terminal.hpp"
#include "scale/plan.hpp"
#include "scale/process.hpp"

namespace sheaf::scale {

/// Starts the processes of a study, one at a time. Its functions throw Cancelled on an interrupt.
class Runner {
 public:
  /// Locks the output folder, and makes a hidden one in it for the runs' files.
  Runner(const Study& study, Command program, const std::filesystem::path& directory);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Reads the point's files as `sheaf check` does. Throws input::Error if they are at fault.
  void check(const Task& task);

  /// The point with its runs, or with its failure.
  Point measure(const Task& task, const Record& record);

  /// Throws Failure.
  Ceiling measure_ceiling(const Task& task, const Placement& placement);

  struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

 private:
  Ending start(const char* action, run::Request request, const Placement& placement,
               double seconds);

  const Study& study_;
  Command program_;
  std::filesystem::path scratch_;
  run::Descriptor lock_;
  run::Terminal interrupts_{true};
};

}  // namespace sheaf::scale
