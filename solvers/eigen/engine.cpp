#include "sheaf/solvers/eigen/detail/engine.hpp"

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/eigen/detail/methods.hpp"

namespace sheaf::detail {
namespace {

constexpr double most_dense_rows = 30000;

template <class Exec>
class Engine final : public EigenEngine {
 public:
  Engine(const Exec& exec, const SparseArrays& matrix, const SparseArrays& mass,
         const EigenOptions& options)
      : options_(options),
        pencil_(exec, matrix, mass, options),
        sizing_(
            pencil_.traits, [this] { return pencil_.shifted_entries(1, 0); }, pencil_.fill_order),
        factors_([this] { return front_width(pencil_.exec(), pencil_.stiffness().rows()); },
                 [this] { return factor_size(); }) {
    require(options.tolerance >= 0, "the tolerance must not be negative", options.tolerance);
    require(options.max_iterations > 0, "max_iterations must be positive", options.max_iterations);
  }

  EigenPlan plan(const EigenRequest& request) override {
    EigenResult result;
    choose(request, result);
    return result.plan;
  }

  EigenResult solve(const EigenRequest& request, Array<double> vectors,
                    const Monitor& monitor) override {
    const Kokkos::Timer timer;
    EigenResult result;
    report(monitor, "set up", 0);
    choose(request, result);
    if (!vectors.empty() &&
        vectors.shape() != Array<double>::Extents{result.plan.rows, request.count})
      throw std::invalid_argument("the array for the eigenvectors is " + shape_of(vectors) +
                                  ", not " + std::to_string(result.plan.rows) + " x " +
                                  std::to_string(request.count));
    Kokkos::fence();
    try {
      EigenPairs<Exec> found = search(request, monitor, result);
      judge(request, found, result);
      hand_over(found, vectors, result);
    } catch (const EigenBreakdown& error) {
      result.failure = error.what();
    }
    result.seconds = timer.seconds();
    return result;
  }

 private:
  FactorSize factor_size() {
    const FactorSize size = sizing_.predict();
    sizing_.release();
    return size;
  }

  [[nodiscard]] double lobpcg_step_cost(const EigenRequest& request) const {
    const bool multigrid = request.which != Which::largest && pencil_.traits.maybe_definite;
    return 1.5 * lobpcg_block(request.count) *
           iteration_cost(pencil_.traits, Method::gmres,
                          multigrid ? Preconditioning::amg : Preconditioning::none);
  }

  /// Lanczos needs at least two factors.
  bool lanczos_within(const EigenRequest& request, double budget) {
    SystemTraits traits = pencil_.traits;
    traits.maybe_definite = false;  // a band has no inertia
    traits.solves = 20 + 2 * request.count;
    return factors_.within(traits, budget / 2).has_value();
  }

  /// Sets the first method, its reason and the plan.
  void choose(const EigenRequest& request, EigenResult& result) {
    const SystemTraits& traits = pencil_.traits;
    if (request.count < 1 || request.count > traits.rows) {
      throw DataError("eigenvalues.count", "the count must be from 1 to the " +
                                               shortest(traits.rows) + " rows, not " +
                                               std::to_string(request.count));
    }
    require(std::isfinite(request.shift), "the shift must be finite", request.shift);
    const bool nearest = request.which == Which::nearest;
    require(!nearest || options_.method != EigenMethod::lobpcg,
            "LOBPCG finds only the smallest or the largest eigenvalues");
    const auto take = [&](EigenMethod method, const char* reason) {
      result.method = method;
      result.reason = reason;
    };
    const bool automatic = options_.method == EigenMethod::automatic;
    if (4.0 * request.count + 50 > traits.rows) {
      take(EigenMethod::dense, "the matrix has too few rows, beside the count, for another method");
    } else if (!automatic) {
      take(options_.method, "");
    } else if (!Mumps::built_in() && traits.rows <= 1000) {
      take(EigenMethod::dense, "the matrix is small");
    } else if (nearest && (request.shift > 0 || !traits.maybe_definite)) {
      take(EigenMethod::lanczos, "eigenvalues near a shift need a factor");
    } else if (lanczos_within(request, 0.2 + 25 * lobpcg_step_cost(request))) {
      take(EigenMethod::lanczos, "a sparse factor costs little beside LOBPCG");
    } else {
      take(EigenMethod::lobpcg, "a sparse factor would cost more, or not fit");
    }
    const LinearPlan& stored = pencil_.stiffness().layout().plan;
    result.plan = {stored.rows, stored.nonzeros, stored.bytes * (pencil_.has_mass() ? 2 : 1)};
    result.plan.bytes += require_room(request, result.method);
  }

  double require_room(const EigenRequest& request, EigenMethod method) {
    const SystemTraits& traits = pencil_.traits;
    const std::string what = "a search for " + std::to_string(request.count) + " eigenvalues";
    const double copies = pencil_.has_mass() ? 2 : 1;
    double vectors = (copies + 2) * traits.rows;
    double in_space = 0;
    double on_host = 0;
    if (method == EigenMethod::dense) {
      if (traits.rows > most_dense_rows) {
        throw std::length_error(what + " of " + shortest(traits.rows) +
                                " rows needs the dense method, whose limit is 30000 rows; ask for "
                                "under a quarter of them");
      }
      on_host = 48 * traits.rows * traits.rows;
    } else if (method == EigenMethod::lanczos) {
      vectors = (copies + 1) * lanczos_vectors(request.count);
      on_host = 1.5 * factor_size().bytes;
    } else {
      vectors = (3 * copies + 6) * lobpcg_block(request.count);
      in_space = (26 * traits.nonzeros + 260 * traits.rows) / traits.comm.size();
    }
    in_space += 8 * vectors * traits.rows / traits.comm.size();
    on_host += 8 * traits.rows * request.count;
    require_more_on_each(space_of<Exec>, in_space + (is_host<Exec> ? on_host : 0), what,
                         traits.comm);
    require_more_on_each(Space::openmp, on_host, what, traits.comm);
    return in_space + on_host;
  }

  EigenPairs<Exec> search(const EigenRequest& request, const Monitor& monitor,
                          EigenResult& result) {
    if (result.method == EigenMethod::dense) return dense(request);
    if (result.method == EigenMethod::lobpcg) {
      bool changes = false;
      // Unless A proves indefinite, those nearest to a shift that is not positive are the smallest.
      const bool nearest = request.which == Which::nearest;
      const EigenRequest end{request.count, nearest ? Which::smallest : request.which};
      EigenPairs<Exec> found = lobpcg<Exec>(pencil_, end, options_, monitor, [&](int done) {
        changes = options_.method == EigenMethod::automatic && done >= 80 && done % 20 == 0 &&
                  lanczos_within(request, 2 * done * lobpcg_step_cost(request));
        return changes;
      });
      const RitzPair& least = found.pairs[0];
      const bool below = nearest && least.value < request.shift - 100 * least.rounding;
      if (!changes && !below) return found;
      result.method = EigenMethod::lanczos;
      result.reason = below ? "eigenvalues lie on both sides of the shift"
                            : "LOBPCG had not converged after " + std::to_string(found.iterations) +
                                  " iterations, and a sparse factor costs about as much";
    }
    return lanczos(pencil_, request, options_, monitor);
  }

  EigenPairs<Exec> dense(const EigenRequest& request) {
    const auto size = static_cast<int>(pencil_.traits.rows);
    const Basis<Exec> basis = pencil_.basis(size);
    std::vector<double> identity(basis.v.size());
    const std::int64_t first = pencil_.stiffness().rows().first();
    for (std::int64_t i = 0; i < pencil_.rows(); ++i)
      identity[i + (first + i) * pencil_.rows()] = 1;
    copy_array(Array<const double>(identity.data(), pencil_.rows(), size), basis.v);
    if (pencil_.has_mass()) pencil_.complete(basis, 0, size, size, 1);
    EigenPairs<Exec> found{pencil_.rayleigh_ritz(basis, size), basis.v, 0, true};
    keep_pairs(pencil_, basis.v, found.pairs, most_wanted(request, found.pairs));
    return found;
  }

  void judge(const EigenRequest& request, const EigenPairs<Exec>& found,
             EigenResult& result) const {
    result.iterations = found.iterations;
    int met = 0;
    double worst = 0;
    double blurred = 0;
    for (const RitzPair& pair : found.pairs) {
      const double share = pair.residual / std::abs(pair.value);
      if (pair.meets(options_.tolerance)) {
        ++met;
        if (std::abs(pair.value) > pair.rounding)
          blurred = std::max(blurred, 0.01 * pair.rounding / std::abs(pair.value));
      } else {
        worst = std::max(worst, share);
      }
    }
    const bool limited = found.iterations >= options_.max_iterations;
    const bool forgiven = !limited && std::ssize(found.pairs) == request.count && worst < 1e-4 &&
                          options_.tolerance == EigenOptions{}.tolerance;
    result.converged = met == request.count || forgiven;
    result.confirmed = result.converged && found.confirmed;
    if (!result.converged) {
      result.failure = "only " + std::to_string(met) + " of " + std::to_string(request.count) +
                       " eigenvalues met the tolerance " + shortest(options_.tolerance) +
                       (limited ? " within the iteration limit of " : " after ") +
                       std::to_string(found.iterations) +
                       (limited ? "; raise the limit, or use the method lanczos"
                                : " iterations, and rounding holds the others above it");
    } else if (met < request.count) {
      result.notes.push_back(
          {"limited_by_rounding",
           "rounding holds a residual at " + with_digits(worst, 2) + " times its eigenvalue"});
    } else if (blurred > 1e-3) {
      result.notes.push_back(
          {"large_error_estimate", "rounding the matrix's entries can move an eigenvalue by " +
                                       with_digits(blurred, 2) + " times its size"});
    }
  }

  void hand_over(EigenPairs<Exec>& found, Array<double> vectors, EigenResult& result) {
    // A vector takes the sign of its product with a fixed positive one, which no rounding changes.
    const auto count = static_cast<int>(found.pairs.size());
    const MultiVector<Exec> fixed = pencil_.vectors(1);
    pencil_.randomize(as_block(fixed), 0, 0);
    SmallDense signs = pencil_.gram(as_block(fixed), block_of<Exec>(found.vectors, 0, count));
    for (double& sign : signs.values) sign = std::copysign(1.0, sign);
    const std::vector<int> order = most_wanted({count}, found.pairs);
    pencil_.transform(found.vectors, 0, diagonal_matrix(signs.values).select(order));
    for (const int k : order) {
      result.eigenvalues.push_back(found.pairs[k].value);
      result.residuals.push_back(found.pairs[k].residual);
    }

    const std::int64_t rows = result.plan.rows;
    if (vectors.empty()) {
      result.eigenvectors.resize(rows * count);
      vectors = {result.eigenvectors.data(), rows, count};
    }
    const Communicator& comm = options_.communicator;
    for (int c = 0; c < count; ++c) {
      const MultiVector<Exec> own = view_of<Exec>(block_of<Exec>(found.vectors, c, 1));
      comm.size() == 1
          ? copy_array(own, vectors.column(c))
          : copy_array(gathered(comm, download(pencil_.exec(), own)), vectors.column(c));
    }
  }

  EigenOptions options_;
  Pencil<Exec> pencil_;
  SparseFactor sizing_;
  FactorProspects factors_;
};

}  // namespace

template <class Exec>
std::unique_ptr<EigenEngine> make_eigen_engine_on(const Exec& exec, const SparseArrays& matrix,
                                                  const SparseArrays& mass,
                                                  const EigenOptions& options) {
  return std::make_unique<Engine<Exec>>(exec, matrix, mass, options);
}

template std::unique_ptr<EigenEngine> make_eigen_engine_on(const Instance&, const SparseArrays&,
                                                           const SparseArrays&,
                                                           const EigenOptions&);

}  // namespace sheaf::detail
