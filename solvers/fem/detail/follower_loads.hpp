#pragma once

// The loads that change as a body deflects: pressures, and the centrifugal force.

#include "sheaf/solvers/fem/detail/discretization.hpp"
#include "sheaf/solvers/fem/detail/integrals.hpp"

namespace sheaf::detail {

/// Minus the derivative of a pressure's forces. One thread for each node of each face.
template <class Exec>
struct ScatterPressureTangent {
  Batch batch;  ///< On the deformed points.
  BlockRows<Exec> matrix;
  bool exact;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const int size = batch.cells.size;
    const int dim = batch.cells.dimension;
    const std::int64_t face = at / size;
    const auto a = static_cast<int>(at % size);
    Small<3, 3> sums[9];
    for (int q = 0; q < batch.rule.points; ++q) {
      const Batch::Frame frame = batch.frame(face, q);
      const double weight = -batch.weight(face, q) * batch.rule.values[q * size + a];
      for (int b = 0; b < size; ++b) {
        // Moving node b by d adds lever x d to the normal.
        const double* slopes = batch.rule.gradients + (q * size + b) * dim;
        for (int k = 0; k < 3; ++k) {
          const double lever =
              dim == 2 ? slopes[1] * frame.tangents[0][k] - slopes[0] * frame.tangents[1][k]
              : k == 2 ? -slopes[0]
                       : 0;
          sums[b]((k + 2) % 3, (k + 1) % 3) += weight * lever;
          sums[b]((k + 1) % 3, (k + 2) % 3) -= weight * lever;
          if (batch.revolved && weight != 0)
            sums[b](k, 0) += weight * frame.normal[k] * batch.rule.values[q * size + b] /
                             batch.interpolate(face, q, batch.points, 3);
        }
      }
    }
    const int* nodes = batch.nodes(face);
    for (int b = 0; b < size; ++b) {
      add(nodes[a], nodes[b], sums[b]);
      if (!exact) add(nodes[b], nodes[a], sums[b].transposed());
    }
  }

  KOKKOS_FUNCTION void add(int row, int column, const Small<3, 3>& sum) const {
    if (find_entry(matrix.graph.offsets, matrix.graph.columns, row, column) < 0) return;
    double* block = matrix.block(row, column);
    for (int e = 0; e < matrix.n * matrix.n; ++e)
      Kokkos::atomic_add(block + e / matrix.n * matrix.stride(row) + e % matrix.n,
                         (exact ? 1 : 0.5) * sum(e / matrix.n, e % matrix.n));
  }
};

template <class Exec>
class FollowerLoads {
 public:
  explicit FollowerLoads(Discretization<Exec>& discrete)
      : discrete_(discrete),
        mesh_(*discrete.mesh),
        problem_(discrete.body->problem),
        n_(components_of(problem_.physics)) {}

  void move_to(double time, const std::vector<std::pair<LoadChoice, double>>& choices) {
    Loads<Exec>& loads = *discrete_.loads;
    pressures_.clear();
    for (auto& spin : spins_) spin.second.square = 0;
    std::vector<double> shares(problem_.boundaries.size());
    for (const auto& [choice, weight] : choices) {
      loads.choose(choice);
      for (std::size_t b = 0; b < shares.size(); ++b) {
        if (const auto& pressure = problem_.boundaries[b].pressure)
          shares[b] += weight * loads.share_of(problem_.boundaries[b], *pressure);
      }
      double square = 0;
      if (const Axis* axis = loads.spin(square)) spin_about(*axis).square += weight * square;
    }
    for (std::size_t b = 0; b < shares.size(); ++b) {
      if (shares[b] == 0) continue;
      const Field& field = *problem_.boundaries[b].pressure;
      for (const auto& [cells, outward] : loads.sides(b)) {
        const double scale =
            -outward * loads.depth(cells) * shares[b] * (field.function ? 1 : field.constant);
        Pressure& made = pressures_.emplace_back(
            Pressure{b, batch_of(mesh_, cells, 2 * reference(cells.element).order, scale), {}});
        if (field.function) made.samples = sample(mesh_.exec, made.batch, field, time);
        made.batch.samples = made.samples.data();
      }
    }
  }

  /// As Equations::add_responses.
  void add_forces(const Vector<Exec>& u, const Vector<Exec>& r, std::vector<Point>& totals) {
    for_each_pressure(u, [&](const Batch& batch, std::size_t boundary) {
      totals[boundary] = plus(totals[boundary], scatter_load(mesh_, batch, {r.data(), n_, -1}));
    });
    for (const auto& [axis, spin] : spins_) {
      subtract_product(mesh_.exec, spin.inertia, u, -spin.square, r);
      for (int c = 0; c < n_; ++c) {
        const double total = inner_product(mesh_.exec, spin.totals[c], u, discrete_.part->nodes);
        if (discrete_.communicator().rank() == 0) totals.back()[c] += spin.square * total;
      }
    }
  }

  void add_tangent(const Vector<Exec>& u, bool exact, const Vector<Exec>& values) {
    for_each_pressure(u, [&](const Batch& batch, std::size_t) {
      Kokkos::parallel_for(
          "sheaf::Fem::pressure_tangent",
          Range<Exec>(mesh_.exec, 0, std::int64_t{batch.cells.count} * batch.cells.size),
          ScatterPressureTangent<Exec>{batch, {discrete_.graph(), n_, values.data()}, exact});
    });
    for (const auto& [axis, spin] : spins_) {
      const auto& entries = spin.inertia.values;
      blend(mesh_.exec, 1, values, -spin.square,
            Vector<Exec>(const_cast<double*>(entries.data()), entries.size()), values);
    }
  }

 private:
  struct Pressure {
    std::size_t boundary;
    Batch batch;
    Vector<Exec> samples;
  };

  struct Spin {
    CsrMatrix<Exec> inertia;           ///< The mass, across the axis.
    std::vector<Vector<Exec>> totals;  ///< The sum of its rows for each component.
    double square = 0;                 ///< Of the speed.
  };

  Spin& spin_about(const Axis& axis) {
    Spin& spin = spins_[&axis];
    if (!spin.totals.empty()) return spin;
    const Point along = unit(axis.direction);
    std::array<Point, 3> across{};
    for (int c = 0; c < 3; ++c) across[c] = plus({}, along, -along[c]), across[c][c] += 1;
    spin.inertia = discrete_.mass(across);
    for (int c = 0; c < n_; ++c) {
      std::vector<double> shift(spin.inertia.rows());
      for (std::size_t k = c; k < shift.size(); k += n_) shift[k] = 1;
      spin.totals.push_back(zeros<double>(mesh_.exec, "sheaf::Fem::weights", shift.size()));
      subtract_product(mesh_.exec, spin.inertia, upload(mesh_.exec, "sheaf::Fem::vector", shift),
                       -1, spin.totals[c]);
    }
    return spin;
  }

  void for_each_pressure(const Vector<Exec>& u,
                         const std::function<void(const Batch&, std::size_t)>& work) {
    if (pressures_.empty()) return;
    const Vector<Exec> points = moved_points(mesh_.exec, mesh_.points, u, n_);
    for (Pressure& pressure : pressures_) {
      Batch batch = pressure.batch;
      batch.points = points.data();
      work(batch, pressure.boundary);
    }
    mesh_.exec.fence();
  }

  Discretization<Exec>& discrete_;
  DeviceMesh<Exec>& mesh_;
  const FemProblem& problem_;
  int n_;
  std::vector<Pressure> pressures_;
  std::map<const Axis*, Spin> spins_;
};

}  // namespace sheaf::detail
