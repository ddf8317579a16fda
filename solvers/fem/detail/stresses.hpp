#pragma once

#include "sheaf/solvers/fem/detail/continuum.hpp"
#include "sheaf/solvers/fem/detail/material_sites.hpp"

namespace sheaf::detail {

/// Each block's cells, in sites.
template <class Exec>
struct SiteCells {
  /// The sites are the nodes.
  explicit SiteCells(const Continuum<Exec>& body) : lists(body.block_materials.size()) {}

  SiteCells(const Continuum<Exec>& body, const MaterialSites& sites) : SiteCells(body) {
    for (const int b : body.blocks()) {
      if (!sites.cells(b).empty())
        lists[b] = upload(body.mesh.exec, "sheaf::Fem::sites", sites.cells(b));
    }
  }

  [[nodiscard]] const int* of(int block, const CellBatch& batch, std::int64_t first) const {
    return lists[block].size() == 0 ? batch.cells.nodes
                                    : lists[block].data() + first * batch.cells.size;
  }

  std::vector<Vector<Exec, int>> lists;
};

// stresses.cpp

/// Sets the stresses or fluxes of a state, and what the options ask beside them. All ranks call it.
template <class Exec>
void recover_in_detail(Continuum<Exec>& body, const Subdomain& part, const Vector<Exec>& u,
                       bool details, FemState& state);

/// The details of a state that has its tuned stresses or fluxes, in a body of one material.
template <class Exec>
void add_details(Continuum<Exec>& body, const Subdomain& part, const Vector<Exec>& u,
                 FemState& state);

/// Sets FemState::at_points, and the energies there.
template <class Exec>
void sample_cells(Continuum<Exec>& body, const Vector<Exec>& u, const FemOptions& options,
                  FemState& state);

/// Sets a state's errors, energy and volume. find(block, energies) gives for each cell twice its
/// energy, twice that of its error, and its volume.
template <class Exec>
void add_up_errors(Continuum<Exec>& body, const Subdomain& part,
                   const std::function<void(int, double*)>& find, FemState& state);

// point_recovery.cpp

/// What a nonlinear law gives at one of the material points.
struct PointState {
  Six stress;  ///< Or the flux.
  Six strain;  ///< The tensor's components.
  double plastic_strain = 0;
  double energy = 0;   ///< Per volume.
  double modulus = 1;  ///< By which a squared stress is an energy.
  double weight = 0;
};

/// Fills (cell, point) for a batch of a block, given the position there of its first cell.
using PointSource = std::function<void(int block, const CellBatch&, std::int64_t, PointState*)>;

/// As recover_in_detail and sample_cells, by a least-squares fit in each cell.
template <class Exec>
void recover_from_points(Continuum<Exec>& body, const Subdomain& part, const PointSource& source,
                         const FemOptions& options, bool details, FemState& state);

}  // namespace sheaf::detail
