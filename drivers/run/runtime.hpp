#pragma once

#include <stdexcept>
#include <string>

namespace sheaf::run {

struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Kokkos, for the life of the object. The only part of the program that includes it.
class Runtime {
 public:
  /// 0 threads means OpenMP's default. Throws NoDevice.
  explicit Runtime(int threads);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  [[nodiscard]] int threads() const;
  [[nodiscard]] static std::string kokkos_version();
  [[nodiscard]] static std::string kokkos_kernels_version();
};

}  // namespace sheaf::run
