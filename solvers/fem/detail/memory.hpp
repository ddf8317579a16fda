#pragma once

// What an analysis will hold, at each stage of knowing its size.

#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::detail {

struct MeshSize {
  double nodes = 0;
  double references = 0;  ///< Cells times their nodes.
  double pairs = 0;       ///< Of nodes that share a cell, both ways round and each with itself.

  /// Adds the least that these cells bring: what they do deep inside a large mesh.
  void add(Element element, double cells);
};

/// With the pairs at their least.
MeshSize size_of(const Mesh& mesh);

/// Beyond the matrix in CSR storage, in numbers for each row.
struct BandWidths {
  double factor = 0;
  double storage = 0;
};

/// The peak bytes of the rank that needs most, given this one's part and the whole mesh, which has
/// no references unless each rank holds it. Throws std::length_error unless they fit.
double require_analysis_fits(Space space, const MeshSize& own, const MeshSize& whole,
                             const BandWidths& bands, const FemProblem& problem,
                             const FemOptions& options);

/// The peak of a plan, if a sparse factor takes the place of its preconditioner.
double with_factor(const FemPlan& plan, double factor_bytes, const Communicator& comm);

}  // namespace sheaf::detail
