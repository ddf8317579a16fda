#pragma once

#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {

/// Where stresses are averaged: a site for each material at each node. The first sites are the
/// nodes themselves. A site has a record of six stresses, six strains and the count of its cells.
class MaterialSites {
 public:
  static constexpr int record = 13;

  MaterialSites(const Mesh& mesh, const std::vector<int>& block_materials);

  [[nodiscard]] std::int64_t count() const { return std::ssize(materials_) + std::ssize(further_); }
  /// A block's cells, in sites; empty if they are its nodes.
  [[nodiscard]] const std::vector<int>& cells(int block) const { return cells_[block]; }

  /// From the sums of the records: sets the state's `derived` with `width` numbers for a node, and
  /// with `details` its strains and sides. All ranks call it.
  void average(const std::vector<double>& sums, int width, bool details, const Subdomain& part,
               FemState& state) const;

  /// `width` stresses for each site, from a state with its sides.
  [[nodiscard]] std::vector<double> stresses(const FemState& state, int width) const;

 private:
  std::vector<int> materials_;                  ///< Of the first site at each node.
  std::map<std::pair<int, int>, int> further_;  ///< The others, by node and material.
  std::vector<std::vector<int>> cells_;
};

/// Null unless materials meet at this node of a state's own mesh, and this is one of them.
[[nodiscard]] const MaterialSide* side_at(const FemState& state, int node, int material);

}  // namespace sheaf::detail
