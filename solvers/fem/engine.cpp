#include "sheaf/solvers/fem/detail/engine.hpp"

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"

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
    const auto& heat = bounds_.problem().heat;
    if (heat) in_heat([&] { (void)plan_fem(space_of<Exec>, *mesh_, *heat, heat_options()); });
    full.bytes = with_factor(full, discrete_.factor_bytes(options_, full), options_.communicator);
    return full;
  }

  SparseArrays stiffness(double time) override {
    require_arrays();
    if (std::ranges::any_of(bounds_.problem().materials, elastic_law_depends_on_temperature))
      take_own_loads();
    return arrays_of(stiffness_ = discrete_.matrix(time));
  }

  SparseArrays mass() override {
    require_arrays();
    return arrays_of(mass_ = discrete_.mass());
  }

  Array<const double> load(double time) override {
    require_arrays();
    load_ = zeros<double>(discrete_.mesh->exec, "sheaf::Fem::load", plan().unknowns);
    take_own_loads();
    FemResult totals;
    discrete_.loads->add(time, 1, 0, load_, totals);
    discrete_.mesh->exec.fence();
    return load_;
  }

  [[nodiscard]] FixedUnknowns fixed(double time) const override {
    require(discrete_.constraints().followers.empty(),
            "some unknowns follow others, so fixed values alone do not describe the supports");
    return {discrete_.constraints().unknowns, discrete_.constraints().values(time)};
  }

  FemResult solve(const Monitor& monitor, bool last_use) override {
    if (discrete_.unsupported) std::rethrow_exception(discrete_.unsupported);
    const Kokkos::Timer timer;
    FemResult result = last_use ? std::move(begun_) : begun_;
    discrete_.stiffness_seconds = 0;
    if (solve_heat(monitor, result)) {
      discrete_.loads->choose({});
      Analysis<Exec> analysis(discrete_, options_, monitor, last_use, result);
      analysis.run([&] { run(analysis); });
    }
    result.setup_seconds += timer.seconds() - result.solve_seconds;
    return result;
  }

 private:
  void run(Analysis<Exec>& analysis) {
    const FemProblem& problem = analysis.problem;
    if (is_nonlinear(problem)) return run_nonlinear(analysis, bounds_);
    switch (problem.analysis.type) {
      case AnalysisType::statics:
        return problem.time ? run_transient_heat(analysis, bounds_) : run_statics(analysis);
      case AnalysisType::modes:
        return run_modes(analysis);
      case AnalysisType::buckling:
        return run_buckling(analysis);
      case AnalysisType::harmonic:
        return run_harmonic(analysis);
      case AnalysisType::dynamic:
        return run_dynamic(analysis);
    }
  }

  [[nodiscard]] FemOptions heat_options() const {
    FemOptions options{options_.solver};
    options.communicator = options_.communicator;
    options.allow_tangled = options_.allow_tangled;
    return options;
  }

  static void in_heat(const std::function<void()>& work) {
    try {
      work();
    } catch (const FemError& error) {
      throw error.in_heat();
    }
  }

  /// Gives the loads their temperature. If that fails, so has the result.
  bool solve_heat(const Monitor& monitor, FemResult& result) {
    const auto& problem = bounds_.problem().heat;
    if (!problem) return true;
    if (!heat_)
      in_heat([&] {
        heat_ = std::make_shared<FemResult>(
            solve_fem(space_of<Exec>, *mesh_, *problem, heat_options(), monitor));
      });
    result.heat = heat_;
    for (const Note& note : heat_->notes) {
      if (std::ranges::count(result.plan.notes, note.code, &Note::code) == 0)
        result.notes.push_back({note.code, "in the heat analysis, " + note.text});
    }
    if (!heat_->solve.converged) {
      result.solve = heat_->solve;
      result.ran = heat_->ran;
      result.failure = "the heat analysis: " + heat_->failure;
      return false;
    }
    std::vector<double> nodal =
        on_whole_mesh(heat_->state, heat_->state.values, 1, options_.communicator);
    broadcast(options_.communicator, nodal);
    discrete_.loads->heat_solution = NodalField{{}, std::move(nodal)};
    return true;
  }

  /// Those of no load case, with their temperature.
  void take_own_loads() {
    FemResult heated;
    if (!solve_heat({}, heated)) throw std::runtime_error(heated.failure);
    discrete_.loads->choose({});
  }

  void require_arrays() const {
    require(options_.communicator.size() == 1, "a model gives its arrays only on one rank");
    require(!is_nonlinear(bounds_.problem()), "a nonlinear model has no single matrix or load");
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
  std::shared_ptr<const FemResult> heat_;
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
