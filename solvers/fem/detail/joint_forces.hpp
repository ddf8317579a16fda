#pragma once

#include "sheaf/solvers/fem/detail/constrained_system.hpp"
#include "sheaf/solvers/fem/detail/discretization.hpp"
#include "sheaf/solvers/fem/detail/joint_balance.hpp"

namespace sheaf::detail {

/// All the joints that are not linear, between the space's vectors and the host. A joint's nodes
/// are all of one rank, which alone keeps it. All ranks make the same calls.
template <class Exec>
class JointForces {
 public:
  explicit JointForces(Discretization<Exec>& discrete)
      : discrete_(discrete),
        exec_(discrete.mesh->exec),
        all_(discrete.constraints().links.nonlinear),
        components_(components_of(discrete.body->problem.physics)) {}

  /// The body must have its temperature.
  void move_to(double time) {
    if (!all_.empty() && !std::exchange(ready_, true)) set_up();
    for (Own& own : own_) own.balance.move_to(time);
  }

  /// As Equations::add_responses. Those with an energy are loads.
  void add_forces(const Vector<Exec>& u, const Vector<Exec>& r, Point& load) {
    if (own_.empty()) return;
    const auto fetched = allocate<double>(exec_, "sheaf::Fem::joints", unknowns_.size());
    Kokkos::parallel_for("sheaf::Fem::joints", Range<Exec>(exec_, 0, unknowns_.size()),
                         FetchAt<int>{u.data(), unknowns_there_.data(), fetched.data()});
    const std::vector<double> values = download(exec_, fetched);
    std::vector<double> sums(values.size());
    for (auto& [balance, slots, number] : own_) {
      std::vector<double> moved;
      moved.reserve(slots.size());
      for (const int slot : slots) moved.push_back(values[slot]);
      const std::vector<double> forces = balance.forces(moved);
      for (std::size_t k = 0; k < slots.size(); ++k) {
        sums[slots[k]] += forces[k];
        if (!balance.joint().constraint) load[k % components_] -= forces[k];
      }
    }
    const auto spread = zeros<double>(exec_, "sheaf::Fem::joints", r.size());
    set_at(exec_, unknowns_there_, upload(exec_, "sheaf::Fem::joints", sums), spread);
    blend(exec_, 1, r, -1, spread, r);
    exec_.fence();
  }

  /// At the last forces.
  [[nodiscard]] CsrMatrix<Exec> added_to(const CsrMatrix<Exec>& tangent) {
    if (own_.empty()) return tangent;
    std::vector<MatrixEntry> entries;
    for (auto& [balance, slots, number] : own_) {
      const std::vector<double> matrix = balance.stiffness();
      for (std::size_t e = 0; e < matrix.size(); ++e)
        entries.push_back(
            {unknowns_[slots[e / slots.size()]], unknowns_[slots[e % slots.size()]], matrix[e]});
    }
    return add_matrices(exec_, 1, tangent, 1, matrix_of(exec_, tangent.rows(), std::move(entries)));
  }

  /// Returns false, and does nothing, if all constraints hold.
  bool tighten() {
    if (all_.empty()) return false;
    const std::int64_t loose =
        std::ranges::count_if(own_, [](const Own& own) { return !own.balance.holds(); });
    if (reduced(discrete_.communicator(), Reduce::max, loose) == 0) return false;
    for (Own& own : own_) own.balance.tighten();
    return true;
  }

  void commit() {
    for (Own& own : own_) own.balance.commit();
  }

  /// As BodyState::joint_forces.
  [[nodiscard]] std::vector<double> multipliers() const {
    std::vector<double> all(all_.size());
    for (const Own& own : own_) all[own.number] = own.balance.committed;
    if (!all.empty()) reduce_all(discrete_.communicator(), Reduce::sum, all);
    return all;
  }

 private:
  struct Own {
    JointBalance balance;
    std::vector<int> slots;  ///< In `unknowns_`.
    std::size_t number;
  };

  void set_up() {
    const Subdomain& part = *discrete_.part;
    std::map<int, int> slot_of;
    std::map<std::size_t, std::vector<int>> slots;
    for (std::size_t j = 0; j < all_.size(); ++j) {
      const int first = part.local(all_[j].nodes[0]);
      if (first < 0 || first >= part.nodes.own()) continue;
      for (const int node : all_[j].nodes) {
        for (int c = 0; c < components_; ++c) {
          const auto [entry, added] =
              slot_of.try_emplace(part.local(node) * components_ + c, unknowns_.size());
          if (added) unknowns_.push_back(entry->first);
          slots[j].push_back(entry->second);
        }
      }
    }
    unknowns_there_ = upload(exec_, "sheaf::Fem::joints", unknowns_);
    const double stiffness = mean_stiffness();
    const auto& start = discrete_.body->problem.start;
    for (auto& [j, own] : slots) {
      own_.push_back({{all_[j], part.whole(), components_, stiffness}, std::move(own), j});
      if (start && j < start->joint_forces.size())
        own_.back().balance.committed = start->joint_forces[j];
    }
  }

  /// Against a rough motion of the joints' unknowns, with all that follow them.
  [[nodiscard]] double mean_stiffness() {
    const Subdomain& part = *discrete_.part;
    std::vector<double> rough(part.mesh().nodes() * components_);
    for (const int unknown : unknowns_)
      rough[unknown] =
          std::sin(3.0 * part.in_whole(unknown / components_) + 2.0 * (unknown % components_) + 1);
    const Vector<Exec> v = upload(exec_, "sheaf::Fem::joints", rough);
    const Vector<Exec> u = discrete_.reduction.expand(v);
    const auto forces = zeros<double>(exec_, "sheaf::Fem::joints", v.size());
    subtract_product(exec_, discrete_.matrix(0), u, -1, forces);
    return inner_product(exec_, u, forces, part.nodes) / inner_product(exec_, v, v, part.nodes);
  }

  Discretization<Exec>& discrete_;
  Exec exec_;
  const std::vector<NonlinearJoint>& all_;
  int components_;
  bool ready_ = false;
  std::vector<Own> own_;
  std::vector<int> unknowns_;
  Vector<Exec, int> unknowns_there_;
};

}  // namespace sheaf::detail
