#pragma once

#include <string>

#include "sheaf/kernels/communicator.hpp"

namespace sheaf::run {

/// MPI, for the life of the object, if a launcher such as mpirun or srun started the program.
/// Only the first rank keeps its standard output.
class Ranks {
 public:
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  [[nodiscard]] const Communicator& communicator() const { return comm_; }

  /// Those asked for, if any. Otherwise the cores that this rank may use, less the share of others
  /// that may use them too, or 0 if the process is alone or OMP_NUM_THREADS is set.
  [[nodiscard]] int threads(int asked) const { return asked > 0 ? asked : threads_; }

  /// Every rank ends here, with a message if it failed. One message is printed, and all ranks get
  /// its status. If others are still at work a moment after a failure, they are aborted.
  [[nodiscard]] int finish(int status, const std::string& message) const;

  /// The MPI library's name and version, or "not built in".
  [[nodiscard]] static std::string library();

 private:
  Communicator comm_;
  Communicator endings_;  ///< Apart, since a rank may fail between any two messages of the other.
  int threads_ = 0;
};

/// How many processes the launcher says that it started; 0 without a launcher.
int launched_processes();

}  // namespace sheaf::run
