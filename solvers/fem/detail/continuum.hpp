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
  /// Takes a batch, and the position in its block of its first cell.
  using BatchWork = std::function<void(const CellBatch&, std::int64_t)>;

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
  /// The laws stay those at the temperature.
  void drop_thermal_strain() { rises_.clear(); }

  /// Of the cells that the tuned kernel leaves out. These two follow expand_pattern.
  void add_stiffness(const Graph<Exec>& graph, double scale, const Vector<Exec>& values);
  /// What the stresses of u add to the stiffness.
  void add_geometric_stiffness(const Graph<Exec>& graph, const Vector<Exec>& u,
                               const Vector<Exec>& values);
  /// Adds the internal forces, times a scale. An empty u is zero.
  void add_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f);

  /// Works through every cell of a block. The rule is the stiffness's, but has at least
  /// `least_points` per axis; with -1 it is as short as stresses at the other points allow.
  void for_each_batch(int block, int least_points, const std::vector<Point>& other_points,
                      const BatchWork& work);

  /// Where a nonlinear law is taken: one rule for straight and curved cells, with few points.
  [[nodiscard]] Quadrature material_points(int block) const;
  /// As for_each_batch, by that rule. Laws that vary stay in the space's memory.
  void at_material_points(int block, const BatchWork& work);

  [[nodiscard]] Formulation formulation(int block) const;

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
    std::vector<double> fit_on_host;
  };

  [[nodiscard]] int sample_points(int block) const;
  [[nodiscard]] int gauss_points(int block, bool curved) const;
  [[nodiscard]] std::vector<double> samples_of(int block, const Field& field,
                                               const std::vector<double>& nodal) const;
  Tables& tables(int block, const Quadrature& rule, const std::vector<Point>& other_points);
  [[nodiscard]] Vector<Exec, Law> varying_laws(int block, const Tables& t, std::int64_t first,
                                               std::int64_t count) const;
  void run_batches(int block, Tables& t, int curved, bool keeps_laws, const BatchWork& work);

  int quadrature_;
  std::vector<int> blocks_;
  Vector<Exec, Law> laws_;                  ///< Of each material, unless it varies.
  std::vector<Vector<Exec>> rises_;         ///< Of each block.
  std::vector<Temperatures> temperatures_;  ///< At the samples of each block whose law needs them.
  std::map<std::tuple<Element, std::vector<Point>, int, std::vector<Point>>, Tables> tables_;
  std::map<int, Tables*> material_tables_;
  std::map<std::pair<int, std::int64_t>, Vector<Exec, Law>> kept_laws_;  ///< By block and batch.
};

}  // namespace sheaf::detail
