#pragma once

#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/oscillators.hpp"

namespace sheaf::detail {

/// The modes that make up a response, and the static response of those that were left out.
template <class Exec>
class ModalBasis {
 public:
  /// Finds them. `solves` is how many static responses may be asked for.
  ModalBasis(Analysis<Exec>& analysis, double solves) : analysis_(analysis), solves_(solves) {
    Discretization<Exec>& discrete = analysis.discrete;
    report(analysis.monitor, "set up", 0.3);
    stiffness_ = discrete.reduction.matrix(discrete.matrix(0));
    mass_ = discrete.reduction.matrix(discrete.mass());
    shapes_ = find_modes(analysis, stiffness_, mass_);
    discrete.loads->choose({});
  }

  /// Each mode's share of a force.
  [[nodiscard]] std::vector<double> project(const Vector<Exec>& force) const {
    std::vector<double> shares;
    shares.reserve(shapes_.size());
    for (const Vector<Exec>& shape : shapes_)
      shares.push_back(inner_product(analysis_.exec, shape, force, analysis_.part.nodes));
    return shares;
  }

  /// The same of a motion.
  [[nodiscard]] std::vector<double> amplitudes(const Vector<Exec>& v) const {
    const Vector<Exec> momentum = analysis_.zero();
    subtract_product(analysis_.exec, mass_, v, -1, momentum);
    return project(momentum);
  }

  void add(const std::vector<double>& amplitudes, const Vector<Exec>& v) const {
    for (std::size_t j = 0; j < shapes_.size(); ++j)
      blend(analysis_.exec, 1, v, amplitudes[j], shapes_[j], v);
  }

  /// The static response to a force, less that of the modes. Zero if there is to be no correction.
  [[nodiscard]] Vector<Exec> remainder(const Vector<Exec>& force) {
    if (!analysis_.problem.analysis.static_correction || analysis_.discrete.free_motions > 0 ||
        inner_product(analysis_.exec, force, force, analysis_.part.nodes) == 0) {
      return analysis_.zero();
    }
    const Vector<Exec> v = solve(force, analysis_.zero_targets());
    std::vector<double> shares = amplitudes(v);
    for (double& share : shares) share = -share;
    add(shares, v);
    return v;
  }

  [[nodiscard]] Vector<Exec> solve(const Vector<Exec>& force, const Vector<Exec>& targets) {
    if (!analysis_.system) {
      analysis_.constrain(stiffness_);
      analysis_.prepare(solves_);
    }
    return analysis_.solve(force, targets, Solve::last_step, "the static response");
  }

  /// The static response to fixed values.
  [[nodiscard]] Vector<Exec> carried_by(const std::vector<double>& values) {
    if (analysis_.discrete.free_motions > 0)
      throw FemError(FemError::Part::boundary, -1,
                     "supports that move must also hold the body against every rigid motion");
    return solve(analysis_.zero(), upload(analysis_.exec, "sheaf::Fem::targets", values));
  }

  /// Of each dashpot.
  [[nodiscard]] std::vector<double> stretches(const Vector<Exec>& v) const {
    const std::vector<Dashpot>& dashpots = analysis_.problem.dashpots;
    if (dashpots.empty()) return {};
    const std::vector<double> u = download(analysis_.exec, analysis_.discrete.reduction.expand(v));
    std::vector<double> sums(dashpots.size());
    for (std::size_t d = 0; d < sums.size(); ++d) {
      for (const auto& [node, component, weight] : dashpots[d].terms) {
        const std::int64_t own = analysis_.part.local(node);
        if (own >= 0 && own < analysis_.part.nodes.own())
          sums[d] += weight * u[own * analysis_.components + component];
      }
    }
    reduce_all(analysis_.options.communicator, Reduce::sum, sums);
    return sums;
  }

  [[nodiscard]] Oscillators oscillators() const {
    SmallDense all(static_cast<int>(analysis_.problem.dashpots.size()),
                   static_cast<int>(shapes_.size()));
    for (int j = 0; all.rows > 0 && j < all.columns; ++j)
      std::ranges::copy(stretches(shapes_[j]), &all(0, j));
    return {analysis_.problem, analysis_.result.modes, std::move(all)};
  }

  [[nodiscard]] const CsrMatrix<Exec>& mass() const { return mass_; }

  /// Whether any fixed value is not zero at time 0.
  [[nodiscard]] bool supports_move() const {
    return std::ranges::any_of(analysis_.discrete.constraints().values(0),
                               [](double value) { return value != 0; });
  }

 private:
  Analysis<Exec>& analysis_;
  double solves_;
  CsrMatrix<Exec> stiffness_;
  CsrMatrix<Exec> mass_;
  std::vector<Vector<Exec>> shapes_;
};

}  // namespace sheaf::detail
