#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace sheaf::scale {

using Command = std::vector<std::string>;

/// The words that start this program again. The last is the program's file, and any before it are
/// the loader and its flags. `argc` is main's.
Command own_command(int argc);

/// With OMP_PROC_BIND, OpenMP has bound this process to one place, which its children would
/// inherit.
void undo_thread_binding();

struct Ending {
  int status = 0;
  std::string message;  ///< The cause, unless the status is 0.
  double seconds = 0;
  bool stopped = false;
};

/// Runs a command without a shell, with its output in the files `out` and `err` of a folder. It is
/// stopped when `go_on` returns false, and when this process dies.
Ending run_process(Command command, const std::filesystem::path& folder,
                   const std::function<bool()>& go_on);

}  // namespace sheaf::scale
