#pragma once

#include <span>

#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {

/// The processes that share a solve. Every global reduction passes through here. This one is a
/// single process, whose own results are already the global ones.
class Communicator {
 public:
  /// Makes device-resident partial sums add up to the total over all processes.
  template <class Exec>
  void sum(const Exec& /*exec*/, PartialSums& /*sums*/, int /*columns*/) const {}

  /// Replaces each host value by its maximum over all processes.
  void max(std::span<double> /*values*/) const {}
};

}  // namespace sheaf::detail
