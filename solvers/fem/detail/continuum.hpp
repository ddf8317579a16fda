#pragma once

// The body, cell by cell, for all that the tuned kernels lack: wedges and pyramids, materials that
// vary or have axes, enhanced strains, rings, thermal strain, and detailed results.

#include <functional>

#include "sheaf/solvers/fem/detail/cell_mechanics.hpp"
#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {

template <class Exec>
class Continuum {
 public:
  /// It refers to all its arguments.
  Continuum(DeviceMesh<Exec>& body, const FemProblem& given, const std::vector<int>& materials,
            int quadrature);

  /// Whether the tuned stiffness kernel is right, for the cells that have one.
  [[nodiscard]] bool tuned_stiffness() const;
  /// Whether the tuned recovery is right for all cells.
  [[nodiscard]] bool tuned_recovery() const;

  /// Null takes it away.
  void set_temperature(const NodalField* temperature, const Subdomain& part);
  [[nodiscard]] bool heated() const { return !rises_.empty(); }

  /// Of the cells that the tuned kernel leaves out. These two follow expand_pattern.
  void add_stiffness(const Graph<Exec>& graph, double scale, const Vector<Exec>& values);
  /// What the stresses of u add to the stiffness.
  void add_geometric_stiffness(const Graph<Exec>& graph, const Vector<Exec>& u,
                               const Vector<Exec>& values);
  /// Adds the internal forces, times a scale. An empty u is zero.
  void add_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f);

  /// Calls work(batch, first) until it has seen every cell of a block, `first` being the position
  /// there of the batch's first. The rule is the stiffness's, but has at least `least_points` per
  /// axis; with -1 it is as short as stresses at the other points allow.
  void for_each_batch(int block, int least_points, const std::vector<Point>& other_points,
                      const std::function<void(const CellBatch&, std::int64_t)>& work);

  /// The blocks of the body that have cells here.
  [[nodiscard]] const std::vector<int>& blocks() const { return blocks_; }

  DeviceMesh<Exec>& mesh;
  const FemProblem& problem;
  const std::vector<int>& block_materials;

 private:
  struct Tables {
    Quadrature at;
    int gauss_points = 0;
    Vector<Exec> rule;
    Vector<Exec> places;
    Vector<Exec> fit;
  };

  [[nodiscard]] Formulation formulation(int block) const;
  [[nodiscard]] int sample_points(int block) const;
  [[nodiscard]] int gauss_points(int block, bool curved) const;
  Tables& tables(int block, int points, const std::vector<Point>& other_points);

  int quadrature_;
  std::vector<int> blocks_;
  Vector<Exec, Law> laws_;           ///< Of each material, unless it varies.
  std::vector<Vector<Exec>> rises_;  ///< Of each block.
  std::map<std::tuple<Element, int, int, std::vector<Point>>, Tables> tables_;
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

/// FemState::at_points.
template <class Exec>
std::vector<std::vector<double>> sample_cells(Continuum<Exec>& body, const Vector<Exec>& u,
                                              const FemOptions& options);

}  // namespace sheaf::detail
