#pragma once

#include <stdexcept>
#include <string>

namespace sheaf {

/// A build for a GPU cannot start without one.
class NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Whether Kokkos threw this for a lack of memory, for which it has no type of its own.
[[nodiscard]] inline bool is_failed_allocation(const std::exception& error) {
  const std::string cause = error.what();
  return cause.find("failed to allocate") != std::string::npos ||
         cause.find("cudaErrorMemoryAllocation") != std::string::npos;
}

/// Starts Kokkos, and ends it with its own life, for a program that does not use Kokkos itself.
/// Where Kokkos runs already, it does neither. It must outlive every solver, and Kokkos starts only
/// once in a process.
class Scope {
 public:
  /// 0 threads means OpenMP's default. Throws NoDevice, or std::logic_error once Kokkos has ended.
  explicit Scope(int threads = 0);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  [[nodiscard]] int threads() const;
  [[nodiscard]] static std::string kokkos_version();
  [[nodiscard]] static std::string kokkos_kernels_version();

 private:
  bool started_;
};

}  // namespace sheaf
