// An elastic or plastic body, in small or large deflection.

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/deformed_cell.hpp"
#include "sheaf/solvers/fem/detail/equations.hpp"
#include "sheaf/solvers/fem/detail/follower_loads.hpp"
#include "sheaf/solvers/fem/detail/joint_forces.hpp"
#include "sheaf/solvers/fem/detail/stresses.hpp"

namespace sheaf::detail {

/// It also leaves the trial history.
struct ScatterSolidForces {
  SolidBatch solid;
  double scale;
  double* f;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    DeformedCell cell(solid, at, solid.committed);
    if (cell.enhanced()) cell.relax();
    double sums[3 * most_nodes];
    for (int e = 0; e < 3 * cell.size; ++e) sums[e] = 0;
    for (int q = 0; q < solid.batch.gauss_points; ++q) {
      const Response here = cell.at(q, false);
      cell.keep(q, here.plastic);
      cell.add_forces(scaled(cell.stretch * as_tensor(here.stress, 1), scale * cell.weight()),
                      sums);
    }
    const int n = solid.batch.components;
    for (int a = 0; a < cell.size; ++a) {
      for (int c = 0; c < n; ++c)
        Kokkos::atomic_add(f + std::int64_t{cell.nodes[a]} * n + c, sums[3 * a + c]);
    }
  }
};

/// A thread has `Rows` of a cell's nodes: one, or all.
template <class Exec, int Rows>
struct ScatterSolidTangent {
  using Amplitudes = DeformedCell::Amplitudes;

  SolidBatch solid;
  BlockRows<Exec> matrix;
  bool exact;

  /// A row of the matrix meets a row of the tangent.
  [[nodiscard]] KOKKOS_FUNCTION Small<6, 6> turned(const Small<6, 6>& tangent) const {
    return exact ? tangent.transposed() : scaled(added(tangent, tangent.transposed()), 0.5);
  }

  /// How the modes give way to each unit displacement.
  [[gnu::noinline]] KOKKOS_FUNCTION void relax(DeformedCell& cell, int first, int rows,
                                               Amplitudes* amplitudes) const {
    DeformedCell::Whitening whitening;
    Amplitudes unused;
    (void)cell.condense(whitening, unused);
    // The factor is of the symmetric part, so further passes refine against the rest.
    const int passes = exact && solid.rheology.large && solid.rheology.rows > 0 ? 4 : 1;
    for (int pass = 0; pass < passes; ++pass) {
      Amplitudes forces[Rows == 1 ? 3 : 24];
      for (int q = 0; q < solid.batch.gauss_points; ++q) {
        const Small<6, 6> tangent = turned(cell.at(q, true).tangent);
        const auto coupling = scaled(cell.modes().transposed(), -cell.weight()) * tangent;
        for (int k = 0; k < 3 * rows; ++k) {
          Six strain = cell.strain_of(first + k / 3, k % 3);
          if (pass > 0) strain.add_product(cell.modes(), amplitudes[k]);
          forces[k].add_product(coupling, strain);
        }
      }
      for (int k = 0; k < 3 * rows; ++k)
        amplitudes[k].add_product(whitening.transposed(), whitening * forces[k]);
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const int size = solid.batch.cells.size;
    const int n = matrix.n;
    const int first = Rows == 1 ? static_cast<int>(at % size) : 0;
    const int rows = Rows == 1 ? 1 : size;
    DeformedCell cell(solid, Rows == 1 ? at / size : at, solid.trial);
    Amplitudes amplitudes[Rows == 1 ? 3 : 24];
    if (cell.enhanced()) relax(cell, first, rows, amplitudes);
    double sums[Rows * 9 * most_nodes];  // (node, component) by (node, component)
    for (int e = 0; e < rows * 9 * size; ++e) sums[e] = 0;
    for (int q = 0; q < solid.batch.gauss_points; ++q) {
      const Response here = cell.at(q, true);
      const Small<6, 6> tangent = scaled(turned(here.tangent), cell.weight());
      const Tensor stress =
          as_tensor(scaled(here.stress, solid.rheology.large ? cell.weight() : 0), 1);
      for (int r = 0; r < rows; ++r) {
        const Small<1, 3> pull = Small<1, 3>::load(cell.gradient[first + r], 0) * stress;
        for (int c = 0; c < n; ++c) {
          Six strain = cell.strain_of(first + r, c);
          if (cell.enhanced()) strain.add_product(cell.modes(), amplitudes[3 * r + c]);
          Tensor change = cell.stretch * as_tensor(tangent * strain, 1);
          for (int e = 0; e < 9; ++e) change.data[e] += e / 3 == c ? pull.data[e % 3] : 0;
          if (c == 0) change(2, 2) += cell.hoop(first + r) * stress(2, 2);
          cell.add_forces(change, sums + (3 * r + c) * 3 * size);
        }
      }
    }
    for (int r = 0; r < rows; ++r) {
      const int stride = matrix.stride(cell.nodes[first + r]);
      for (int b = 0; b < size; ++b) {
        double* block = matrix.block(cell.nodes[first + r], cell.nodes[b]);
        for (int c = 0; c < n; ++c) {
          for (int d = 0; d < n; ++d)
            Kokkos::atomic_add(block + c * stride + d, sums[((3 * r + c) * size + b) * 3 + d]);
        }
      }
    }
  }
};

/// With the true stress.
struct ListSolidStates {
  SolidBatch solid;
  PointState* states;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    DeformedCell cell(solid, at, solid.committed);
    for (int q = 0; q < solid.batch.gauss_points; ++q) {
      const Response here = cell.at(q, false);
      double squared_volume = 1;
      if (solid.rheology.large)
        (void)inverted(added(Tensor::identity(), as_tensor(here.strain, 0.5), 2), squared_volume);
      const Tensor stress = cell.stretch * as_tensor(here.stress, 1) * cell.stretch.transposed();
      states[at * solid.batch.gauss_points + q] = {
          scaled(as_six(stress, 1), 1 / Kokkos::sqrt(squared_volume)),
          as_six(as_tensor(here.strain, 0.5), 1),
          here.plastic.accumulated,
          here.energy,
          1 / cell.law().compliance[0][0],
          cell.weight()};
    }
  }
};

namespace {

int state_size(const Material& material) {
  const auto& plasticity = material.plasticity;
  if (!plasticity) return 0;
  return plasticity->kinematic.empty() && plasticity->kinematic_modulus == 0
             ? PlasticState::isotropic_size
             : PlasticState::size;
}

/// A weighted sum of temperatures. What the weights lack of 1 goes to the unstrained one.
NodalField mixed_temperature(const Mesh& whole, const FemProblem& problem,
                             std::vector<std::pair<NodalField, double>> terms) {
  double rest = 1;
  for (const auto& term : terms) rest -= term.second;
  terms.emplace_back(NodalField{problem.reference_temperature, problem.unstrained_temperature},
                     rest);
  const auto add_up = [terms](std::span<const double> points, double, std::span<double> values) {
    std::ranges::fill(values, 0);
    for (const auto& [given, weight] : terms) {
      const std::vector<double> own =
          given.nodal.empty() ? evaluate(given.field, points, 0) : given.nodal;
      for (std::size_t k = 0; k < values.size(); ++k) values[k] += weight * own[k];
    }
  };
  if (std::ranges::all_of(terms, [](const auto& term) { return term.first.nodal.empty(); }))
    return {Field(add_up, false), {}};
  NodalField sum{{}, std::vector<double>(whole.nodes())};
  add_up(whole.points, 0, sum.nodal);
  return sum;
}

template <class Exec>
class SolidEquations final : public Equations<Exec> {
  using Base = Equations<Exec>;
  using Base::discrete;
  using Base::exec;
  using Base::problem;

 public:
  explicit SolidEquations(Discretization<Exec>& given)
      : Base(given),
        body_(*given.body),
        part_(*given.part),
        followers_(given),
        joints_(given),
        histories_(body_.block_materials.size()) {
    for (const Material& material : problem.materials) {
      curves_.push_back(upload(exec, "sheaf::Fem::hardening",
                               hardening_rows(material.plasticity.value_or(Plasticity{}))));
      double shares = 0;
      for (const auto& term : material.terms) shares += term[0];
      std::vector<double> terms;
      for (const auto& [share, exponent] : material.terms)
        terms.insert(terms.end(), {share / shares, exponent});
      terms_.push_back(upload(exec, "sheaf::Fem::terms", terms));
    }
    for (const int b : body_.blocks()) {
      History& own = histories_[b];
      own.record = state_size(problem.materials[body_.block_materials[b]]) *
                       static_cast<int>(body_.material_points(b).points.size()) +
                   (has_modes(body_.formulation(b)) ? DeformedCell::most_modes : 0);
      own.committed = zeros<double>(exec, "sheaf::Fem::history",
                                    std::int64_t{own.record} * body_.mesh.blocks[b].count);
      own.trial = zeros<double>(exec, "sheaf::Fem::history", own.committed.size());
    }
  }

  void move_to(double now, int step) override {
    Base::move_to(now, step);
    if (problem.large_deflection) followers_.move_to(now, this->choices);
    if (!problem.time || !std::exchange(heated_once_, true))
      heat(step == 0 && problem.start && !problem.time ? now : 1);
    joints_.move_to(now);
  }

  /// The true stress of a material that yields makes its tangent a little unsymmetric.
  [[nodiscard]] bool symmetric() const override {
    return !problem.large_deflection ||
           (std::ranges::none_of(problem.boundaries,
                                 [](const Boundary& b) { return b.pressure.has_value(); }) &&
            std::ranges::none_of(problem.materials,
                                 [](const Material& m) { return m.plasticity.has_value(); }));
  }

  [[nodiscard]] std::string breakdown() const override {
    return "a cell is crushed, or turned inside out";
  }

  bool tighten() override { return joints_.tighten(); }
  [[nodiscard]] std::vector<double> joint_forces() const override { return joints_.multipliers(); }

  void commit() override {
    joints_.commit();
    for (const int b : body_.blocks())
      Kokkos::deep_copy(exec, histories_[b].committed, histories_[b].trial);
  }

  /// For each block of the whole mesh: the length of a cell's history, and those of its cells.
  [[nodiscard]] std::vector<double> history() const override {
    const Communicator& comm = discrete.communicator();
    std::vector<double> all;
    for (std::size_t b = 0; b < histories_.size(); ++b) {
      const std::int64_t record = reduced(comm, Reduce::max, std::int64_t{histories_[b].record});
      all.push_back(static_cast<double>(record));
      if (record == 0) continue;
      const std::vector<double> values = gathered(comm, download(exec, histories_[b].committed), 0);
      const std::vector<int> cells =
          part_.piece ? gathered(comm, part_.piece->cells[b], 0) : std::vector<int>();
      const std::size_t first = all.size();
      all.resize(first + (comm.rank() == 0 ? record * part_.whole().blocks[b].cells() : 0));
      for (std::int64_t k = 0; k * record < std::ssize(values); ++k)
        std::copy_n(&values[k * record], record,
                    &all[first + (part_.piece ? cells[k] : k) * record]);
    }
    return all;
  }

  void restore(const std::vector<double>& all) override {
    const auto need = [](bool holds) {
      require(holds, "the history is not of this mesh and its materials");
    };
    std::size_t next = 0;
    for (std::size_t b = 0; b < histories_.size(); ++b) {
      need(next < all.size() && all[next] >= 0 && all[next] < 1e6);
      const auto record = static_cast<std::int64_t>(all[next]);
      const std::size_t first = next + 1;
      next = first + record * part_.whole().blocks[b].cells();
      need(next <= all.size() && (body_.block_materials[b] < 0 || record == histories_[b].record));
      std::vector<double> values(histories_[b].committed.size());
      for (std::int64_t k = 0; k * record < std::ssize(values); ++k)
        std::copy_n(&all[first + (part_.piece ? part_.piece->cells[b][k] : k) * record], record,
                    &values[k * record]);
      histories_[b].committed = upload(exec, "sheaf::Fem::history", values);
    }
  }

  void describe(const Vector<Exec>& u, const FemOptions& options, bool details,
                FemState& state) override {
    const auto source = [&](int b, const CellBatch& batch, std::int64_t first, PointState* states) {
      Kokkos::parallel_for("sheaf::Fem::solid_states", Range<Exec>(exec, 0, batch.cells.count),
                           ListSolidStates{solid(b, batch, first, u), states});
    };
    recover_from_points(body_, part_, source, options, details, state);
  }

  void add_cell_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f) override {
    for (const int b : body_.blocks()) {
      body_.at_material_points(b, [&](const CellBatch& batch, std::int64_t first) {
        Kokkos::parallel_for("sheaf::Fem::solid_forces", Range<Exec>(exec, 0, batch.cells.count),
                             ScatterSolidForces{solid(b, batch, first, u), scale, f.data()});
      });
    }
  }

 private:
  struct History {
    int record = 0;
    Vector<Exec> committed;
    Vector<Exec> trial;
  };

  void add_responses(const Vector<Exec>& u, const Vector<Exec>& r) override {
    followers_.add_forces(u, r, this->responses);
    joints_.add_forces(u, r, this->responses.back());
  }

  CsrMatrix<Exec> with_joints(const CsrMatrix<Exec>& tangent) override {
    return joints_.added_to(tangent);
  }

  void add_tangent(const Vector<Exec>& u, bool exact, const Vector<Exec>& values) override {
    constexpr int rows = is_host<Exec> ? most_nodes : 1;
    for (const int b : body_.blocks()) {
      body_.at_material_points(b, [&](const CellBatch& batch, std::int64_t first) {
        Kokkos::parallel_for(
            "sheaf::Fem::solid_tangent",
            Range<Exec>(exec, 0,
                        std::int64_t{batch.cells.count} * (rows == 1 ? batch.cells.size : 1)),
            ScatterSolidTangent<Exec, rows>{solid(b, batch, first, u),
                                            {discrete.graph(), batch.components, values.data()},
                                            exact});
      });
    }
    followers_.add_tangent(u, exact, values);
  }

  [[nodiscard]] SolidBatch solid(int block, const CellBatch& batch, std::int64_t first,
                                 const Vector<Exec>& u) const {
    const int m = body_.block_materials[block];
    const Material& material = problem.materials[m];
    const auto& [record, committed, trial] = histories_[block];
    return {batch,
            {material.law, problem.large_deflection, problem.physics == Physics::plane_stress,
             curves_[m].data(), curves_[m].extent_int(0) / 3,
             material.plasticity ? material.plasticity->modulus : 0,
             material.plasticity ? material.plasticity->kinematic_modulus : 0, state_size(material),
             terms_[m].data(), terms_[m].extent_int(0) / 2},
            u.data(),
            record,
            committed.data() + first * record,
            trial.data() + first * record};
  }

  /// The temperature is this share of the way from that of FemProblem::start.
  void heat(double share) {
    std::vector<std::pair<NodalField, double>> terms;
    for (const auto& [choice, weight] : this->choices) {
      discrete.loads->choose(choice);
      const bool own = choice.load_case != nullptr && choice.load_case->loads.temperature;
      if (const NodalField* given = discrete.loads->temperature())
        terms.emplace_back(*given, share * weight * (own ? 1 : choice.factor));
    }
    if (share < 1 && !problem.start->temperature.empty())
      terms.emplace_back(NodalField{{}, problem.start->temperature}, 1 - share);
    this->temperature.reset();
    if (!terms.empty())
      this->temperature = mixed_temperature(part_.whole(), problem, std::move(terms));
    body_.set_temperature(this->temperature ? &*this->temperature : nullptr, part_);
  }

  Continuum<Exec>& body_;
  const Subdomain& part_;
  FollowerLoads<Exec> followers_;
  JointForces<Exec> joints_;
  std::vector<Vector<Exec>> curves_;  ///< These two are of each material.
  std::vector<Vector<Exec>> terms_;
  std::vector<History> histories_;  ///< Of each block.
  bool heated_once_ = false;
};

}  // namespace

template <class Exec>
std::unique_ptr<Equations<Exec>> make_solid_equations(Discretization<Exec>& discrete) {
  return std::make_unique<SolidEquations<Exec>>(discrete);
}

template std::unique_ptr<Equations<Instance>> make_solid_equations(Discretization<Instance>&);

}  // namespace sheaf::detail
