// Heat whose coefficients depend on the temperature.

#include "sheaf/solvers/fem/detail/equations.hpp"
#include "sheaf/solvers/fem/detail/heat_exchange.hpp"
#include "sheaf/solvers/fem/detail/knots.hpp"
#include "sheaf/solvers/fem/detail/stresses.hpp"

namespace sheaf::detail {

struct HeatBatch {
  CellBatch batch;
  Coefficient along[3];  ///< The conductivity along each axis,
  int axes;              ///< of which there is 1 or 3; with 0 it is the Law's.
  const double* u;
  double datum;
};

class ConductingCell : public CellStrains {
 public:
  struct Flow {
    Small<3, 3> conductivity;
    Small<3, 1> gradient;
    Small<3, 1> change;  ///< Of their product with the temperature.
  };

  KOKKOS_FUNCTION ConductingCell(const HeatBatch& heat, std::int64_t cell)
      : CellStrains(heat.batch, cell), heat_(heat) {}

  /// Visits a point. A conductivity that is not positive becomes NaN.
  KOKKOS_FUNCTION Flow at(int q) {
    visit(q);
    Flow flow;
    FormulaPlace place{heat_.datum, {}, 0};
    for (int a = 0; a < size; ++a) {
      place.temperature += shape(a) * heat_.u[nodes[a]];
      for (int d = 0; d < 3; ++d) {
        flow.gradient.data[d] += gradient[a][d] * (heat_.u[nodes[a]] - heat_.u[nodes[0]]);
        place.point[d] += shape(a) * batch_.points[3 * std::int64_t{nodes[a]} + d];
      }
    }
    Dual k{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto row = Small<3, 1>::load(law().stiffness[axis], 0);
      if (heat_.axes == 0) {
        row.store(flow.conductivity.data, axis);
        continue;
      }
      if (axis < heat_.axes) k = heat_.along[axis].at(0, place);
      flow.conductivity.add_product(scaled(row, k.value > 0 ? k.value : NAN), row.transposed());
      flow.change.add_product(scaled(row, k.slope), row.transposed() * flow.gradient);
    }
    return flow;
  }

  [[nodiscard]] KOKKOS_FUNCTION double along_gradient(int a, const Small<3, 1>& v) const {
    return gradient[a][0] * v.data[0] + gradient[a][1] * v.data[1] + gradient[a][2] * v.data[2];
  }

 private:
  const HeatBatch& heat_;
};

struct ScatterConduction {
  HeatBatch heat;
  double scale;
  double* f;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    ConductingCell cell(heat, at);
    double sums[most_nodes] = {};
    for (int q = 0; q < heat.batch.gauss_points; ++q) {
      const ConductingCell::Flow flow = cell.at(q);
      const Small<3, 1> flux = scaled(flow.conductivity * flow.gradient, scale * cell.weight());
      for (int a = 0; a < cell.size; ++a) sums[a] += cell.along_gradient(a, flux);
    }
    for (int a = 0; a < cell.size; ++a) Kokkos::atomic_add(f + cell.nodes[a], sums[a]);
  }
};

/// A thread has `Rows` rows of a cell's matrix: one, or all.
template <class Exec, int Rows>
struct ScatterConductionTangent {
  HeatBatch heat;
  BlockRows<Exec> matrix;
  bool exact;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const int size = heat.batch.cells.size;
    const int first = Rows == 1 ? static_cast<int>(at % size) : 0;
    const int rows = Rows == 1 ? 1 : size;
    ConductingCell cell(heat, Rows == 1 ? at / size : at);
    double sums[Rows * most_nodes];
    for (int e = 0; e < rows * size; ++e) sums[e] = 0;
    for (int q = 0; q < heat.batch.gauss_points; ++q) {
      const ConductingCell::Flow flow = cell.at(q);
      for (int r = 0; r < rows; ++r) {
        const Small<3, 1> flux = scaled(
            flow.conductivity * Small<3, 1>::load(cell.gradient[first + r], 0), cell.weight());
        const double drift =
            exact ? cell.weight() * cell.along_gradient(first + r, flow.change) : 0;
        for (int b = 0; b < size; ++b)
          sums[r * size + b] += cell.along_gradient(b, flux) + drift * cell.shape(b);
      }
    }
    for (int r = 0; r < rows; ++r) {
      for (int b = 0; b < size; ++b)
        Kokkos::atomic_add(matrix.block(cell.nodes[first + r], cell.nodes[b]), sums[r * size + b]);
    }
  }
};

struct ListFluxes {
  HeatBatch heat;
  PointState* states;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    ConductingCell cell(heat, at);
    for (int q = 0; q < heat.batch.gauss_points; ++q) {
      const ConductingCell::Flow flow = cell.at(q);
      const Small<3, 1> flux = scaled(flow.conductivity * flow.gradient, -1);
      PointState state;
      flux.store(state.stress.data, 0);
      flow.gradient.store(state.strain.data, 0);
      state.energy = -(flux.transposed() * flow.gradient).data[0] / 2;
      state.modulus =
          (flow.conductivity(0, 0) + flow.conductivity(1, 1) + flow.conductivity(2, 2)) / 3;
      state.weight = cell.weight();
      states[at * heat.batch.gauss_points + q] = state;
    }
  }
};

namespace {

template <class Exec>
class HeatEquations final : public Equations<Exec> {
  using Base = Equations<Exec>;
  using Base::discrete;
  using Base::exec;
  using Base::problem;

 public:
  HeatEquations(Discretization<Exec>& given, const HeatStorage<Exec>& storage)
      : Base(given),
        body_(*given.body),
        storage_(storage),
        conductivities_(problem.materials.size()) {
    for (std::size_t m = 0; m < conductivities_.size(); ++m) {
      if (!depends_on_temperature(problem.materials[m], Property::conductivity)) continue;
      symmetric_ = false;
      for (const Field& field : problem.materials[m].properties.at(Property::conductivity))
        conductivities_[m].push_back(coefficient_of(field));
    }
    for (const int b : body_.blocks()) add_body(b);
    for (std::size_t b = 0; b < problem.boundaries.size(); ++b) add_boundary(b);
    symmetric_ = reduced(discrete.communicator(), Reduce::min, std::int64_t{symmetric_}) != 0;
    std::int64_t most = 0;
    for (const Term& term : terms_)
      most = std::max(most, std::int64_t{term.batch.cells.count} * term.batch.rule.points);
    samples_ = allocate<double>(exec, "sheaf::Fem::samples", most);
  }

  void move_to(double now, int step) override {
    Base::move_to(now, step);
    for (Term& term : terms_) {
      for (Given* given : {&term.coefficient, &term.ambient}) {
        if (!given->field.function ||
            (given->samples.is_allocated() && !given->field.changes_in_time))
          continue;
        given->samples = sample(exec, term.batch, given->field, now);
        given->there.samples = given->samples.data();
      }
    }
  }

  [[nodiscard]] bool symmetric() const override { return symmetric_; }

  [[nodiscard]] std::string breakdown() const override {
    return "at the temperatures reached, a conductivity or heat capacity is not positive, a "
           "coefficient is negative or undefined, or an ambient is below absolute zero";
  }

  void describe(const Vector<Exec>& u, const FemOptions& options, bool details,
                FemState& state) override {
    const auto source = [&](int b, const CellBatch& batch, std::int64_t, PointState* states) {
      Kokkos::parallel_for("sheaf::Fem::fluxes", Range<Exec>(exec, 0, batch.cells.count),
                           ListFluxes{heat(b, batch, u), states});
    };
    recover_from_points(body_, *discrete.part, source, options, details, state);
  }

  void add_cell_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f) override {
    for (const int b : body_.blocks()) {
      body_.at_material_points(b, [&](const CellBatch& batch, std::int64_t) {
        Kokkos::parallel_for("sheaf::Fem::conduction", Range<Exec>(exec, 0, batch.cells.count),
                             ScatterConduction{heat(b, batch, u), scale, f.data()});
      });
    }
  }

 private:
  struct Given {
    Field field;
    Coefficient there;
    Vector<Exec> samples;
  };

  struct Term {
    Exchange kind;
    std::size_t owner;  ///< Among the totals.
    Batch batch;
    Given coefficient;
    Given ambient;
  };

  Coefficient coefficient_of(const Field& field) {
    if (!field.of_temperature) return {{}, nullptr, field.constant, nullptr, 0};
    const Vector<Exec> code = upload(exec, "sheaf::Fem::formula", field.of_temperature->code());
    formulas_.push_back(code);
    return {{code.data(), code.extent_int(0)}, nullptr, 0, nullptr, 0};
  }

  void add_term(Exchange kind, std::size_t owner, const Cells& cells, int points, double scale,
                const Field& coefficient, const Field& ambient) {
    if (kind == Exchange::given && !coefficient.of_temperature) return;  // it is among the loads
    if (kind != Exchange::storage && coefficient.of_temperature)
      symmetric_ = false;  // or else not definite
    terms_.push_back({kind,
                      owner,
                      batch_of(*discrete.mesh, cells, points, scale),
                      {coefficient, coefficient_of(coefficient), {}},
                      {ambient, coefficient_of(ambient), {}}});
    if (kind != Exchange::storage || !coefficient.of_temperature) return;
    const Vector<Exec>& knots = formulas_.emplace_back(
        upload(exec, "sheaf::Fem::formula",
               knots_of(*coefficient.of_temperature, discrete.part->whole().points)));
    terms_.back().coefficient.there.knots = knots.data();
    terms_.back().coefficient.there.knot_count = knots.extent_int(0);
  }

  void add_body(int block) {
    const Cells& cells = discrete.mesh->blocks[block];
    const int m = body_.block_materials[block];
    const bool reduced = problem.analysis.mass == MassMatrix::reduced &&
                         body_.formulation(block) == Formulation::reduced;
    const int points = reduced ? 2 : reference(cells.element).order + 1;
    const std::size_t body = problem.boundaries.size();
    for (const Field& source : problem.materials[m].source)
      add_term(Exchange::given, body, cells, points, problem.thickness, source, {});
    if (problem.time)
      add_term(Exchange::storage, body, cells, points, problem.thickness,
               inertia_of(problem, m, "heat in time"), {});
  }

  void add_boundary(std::size_t b) {
    const Boundary& boundary = problem.boundaries[b];
    const Loads<Exec>& loads = *discrete.loads;
    for (const auto& side : loads.sides(b)) {
      const auto add = [&](Exchange kind, double scale, const Field& coefficient,
                           const Field& ambient) {
        add_term(kind, b, side.cells, 2 * reference(side.cells.element).order, scale, coefficient,
                 ambient);
      };
      const double depth = loads.depth(side.cells);
      for (const Field& flux : boundary.traction) add(Exchange::given, depth, flux, {});
      for (const Field& source : boundary.source) add(Exchange::given, depth, source, {});
      for (const Field& power : boundary.force)
        add(Exchange::given, 1 / loads.measure(b), power, {});
      if (const auto& film = boundary.convection)
        add(Exchange::convection, depth, film->coefficient, film->ambient);
      if (const auto& glow = boundary.radiation)
        add(Exchange::radiation, depth, glow->emissivity, glow->ambient);
    }
  }

  /// The term's batch, with the samples that are wanted.
  Batch sampled(const Term& term, const Vector<Exec>& u, Sampled wanted) const {
    Batch batch = term.batch;
    Kokkos::parallel_for(
        "sheaf::Fem::exchange",
        Range<Exec>(exec, 0, std::int64_t{batch.cells.count} * batch.rule.points),
        SampleExchange{batch, term.kind, term.coefficient.there, term.ambient.there,
                       problem.stefan_boltzmann, problem.absolute_zero, discrete.datum, this->time,
                       storage_.rate, storage_.last.data(), storage_.earlier_rate,
                       storage_.before.data(), u.data(), wanted, samples_.data()});
    batch.samples = samples_.data();
    return batch;
  }

  [[nodiscard]] bool acts(const Term& term) const {
    return term.kind != Exchange::storage || storage_.rate != 0;
  }

  void add_responses(const Vector<Exec>& u, const Vector<Exec>& r) override {
    for (const Term& term : terms_) {
      if (!acts(term)) continue;
      const double total =
          scatter_load(*discrete.mesh, sampled(term, u, Sampled::heat), {r.data(), 1, 0})[0];
      if (term.kind != Exchange::storage) this->responses[term.owner][0] += total;
    }
  }

  void add_tangent(const Vector<Exec>& u, bool exact, const Vector<Exec>& values) override {
    constexpr int rows = is_host<Exec> ? most_nodes : 1;
    for (const int b : body_.blocks()) {
      body_.at_material_points(b, [&](const CellBatch& batch, std::int64_t) {
        Kokkos::parallel_for(
            "sheaf::Fem::conduction_tangent",
            Range<Exec>(exec, 0,
                        std::int64_t{batch.cells.count} * (rows == 1 ? batch.cells.size : 1)),
            ScatterConductionTangent<Exec, rows>{
                heat(b, batch, u), {discrete.graph(), 1, values.data()}, exact});
      });
    }
    for (const Term& term : terms_) {
      if (acts(term))
        scatter_mass(exec, sampled(term, u, exact ? Sampled::exact_slope : Sampled::definite_slope),
                     discrete.graph(), values);
    }
  }

  [[nodiscard]] HeatBatch heat(int block, const CellBatch& batch, const Vector<Exec>& u) const {
    const std::vector<Coefficient>& along = conductivities_[body_.block_materials[block]];
    HeatBatch made{batch, {}, static_cast<int>(along.size()), u.data(), discrete.datum};
    std::ranges::copy(along, made.along);
    return made;
  }

  Continuum<Exec>& body_;
  const HeatStorage<Exec>& storage_;
  std::vector<Vector<Exec>> formulas_;
  std::vector<std::vector<Coefficient>>
      conductivities_;  ///< Of each material whose Law lacks them.
  std::vector<Term> terms_;
  Vector<Exec> samples_;
  bool symmetric_ = true;
};

}  // namespace

template <class Exec>
std::unique_ptr<Equations<Exec>> make_heat_equations(Discretization<Exec>& discrete,
                                                     const HeatStorage<Exec>& storage) {
  return std::make_unique<HeatEquations<Exec>>(discrete, storage);
}

template std::unique_ptr<Equations<Instance>> make_heat_equations(Discretization<Instance>&,
                                                                  const HeatStorage<Instance>&);

}  // namespace sheaf::detail
