#include "sheaf/solvers/fem/detail/engine.hpp"

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/equations.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
class Engine final : public FemEngine {
 public:
  Engine(const Exec& exec, std::shared_ptr<const Mesh> mesh, const FemProblem& problem,
         const FemOptions& options)
      : mesh_(std::move(mesh)),
        options_(options),
        bounds_(problem),
        discrete_(exec, *mesh_, bounds_.problem(), options_, begun_) {
    begun_.setup_seconds = age_.seconds();
  }

  [[nodiscard]] const Mesh& mesh() const override { return *mesh_; }
  [[nodiscard]] const FemPlan& plan() const override { return begun_.plan; }

  [[nodiscard]] FemPlan full_plan() const override {
    FemPlan full = plan();
    full.bytes = with_factor(full, discrete_.factor_bytes(options_, full), options_.communicator);
    return full;
  }

  SparseArrays stiffness(double time) override {
    require_one_rank();
    return arrays_of(stiffness_ = equations()->tangent({time, 1}, {}, 0));
  }

  SparseArrays mass() override {
    require_one_rank();
    return arrays_of(mass_ = equations()->mass());
  }

  Array<const double> load(double time) override {
    require_one_rank();
    load_ = zeros<double>(discrete_.mesh->exec, "sheaf::Fem::load", plan().unknowns);
    FemResult totals;
    discrete_.add_loads(time, 1, 0, load_, totals);
    discrete_.mesh->exec.fence();
    return load_;
  }

  [[nodiscard]] FixedUnknowns fixed(double time) const override {
    return {discrete_.constraints().unknowns, discrete_.constraints().values(time)};
  }

  FemResult solve(const Monitor& monitor, bool last_use) override {
    if (discrete_.unsupported) std::rethrow_exception(discrete_.unsupported);
    const Kokkos::Timer timer;
    FemResult result = last_use ? std::move(begun_) : begun_;
    discrete_.stiffness_seconds = 0;
    analyse(discrete_, bounds_, point_of(mesh_->points, 0), options_, monitor, last_use, result);
    result.setup_seconds += timer.seconds() - result.solve_seconds;
    return result;
  }

 private:
  std::unique_ptr<Equations<Exec>> equations() {
    return make_equations(discrete_, bounds_.problem());
  }

  void require_one_rank() const {
    require(options_.communicator.size() == 1, "a model gives its arrays only on one rank");
  }

  [[nodiscard]] SparseArrays arrays_of(const CsrMatrix<Exec>& a) const {
    discrete_.mesh->exec.fence();
    return {a.row_offsets, a.columns, a.values};
  }

  Kokkos::Timer age_;
  std::shared_ptr<const Mesh> mesh_;
  FemOptions options_;
  TemperatureBounds bounds_;
  FemResult begun_;  ///< What every solve's result starts from.
  Discretization<Exec> discrete_;
  CsrMatrix<Exec> stiffness_;
  CsrMatrix<Exec> mass_;
  Vector<Exec> load_;
};

}  // namespace

template <class Exec>
std::unique_ptr<FemEngine> make_fem_engine_on(const Exec& exec, std::shared_ptr<const Mesh> mesh,
                                              const FemProblem& problem,
                                              const FemOptions& options) {
  return std::make_unique<Engine<Exec>>(exec, std::move(mesh), problem, options);
}

template std::unique_ptr<FemEngine> make_fem_engine_on(const Instance&, std::shared_ptr<const Mesh>,
                                                       const FemProblem&, const FemOptions&);

}  // namespace sheaf::detail
