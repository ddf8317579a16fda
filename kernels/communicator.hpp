#pragma once

#include <memory>

namespace sheaf {

/// The processes that share a solve. Each of them makes the same calls in the same order. Your
/// program initialises MPI; this header needs none of MPI's. Copies name the same processes.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;

  /// All the processes of the job; this one alone if MPI is not built in or not initialised.
  [[nodiscard]] static Communicator world();

  /// A private copy of the MPI communicator of which MPI_Comm_c2f gave this number. Throws
  /// std::invalid_argument if MPI is not built in or not initialised.
  [[nodiscard]] static Communicator from_handle(int handle);

  [[nodiscard]] static bool built_with_mpi();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// How many of the processes share this one's memory, itself included.
  [[nodiscard]] int size_on_machine() const { return size_on_machine_; }
  /// For MPI_Comm_f2c. Only with more than one process.
  [[nodiscard]] int handle() const { return *handle_; }

 private:
  std::shared_ptr<const int> handle_;
  int rank_ = 0;
  int size_ = 1;
  int size_on_machine_ = 1;
};

}  // namespace sheaf
