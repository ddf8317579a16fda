#include "sheaf/solvers/eigen/detail/search.hpp"

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/eigen/detail/methods.hpp"

namespace sheaf::detail {

constexpr double most_dense_rows = 30000;

template <class Exec>
EigenSearch<Exec>::EigenSearch(const Exec& exec, PencilParts<Exec> parts,
                               const EigenOptions& options)
    : pencil(exec, std::move(parts)),
      options_(options),
      sizing_(
          pencil.traits, [this] { return pencil.shifted_entries(1, 0); }, pencil.fill_order),
      factors_([this] { return front_width(pencil.exec(), pencil.stiffness()); },
               [this] { return factor_size(); }) {
  require(options.tolerance >= 0, "the tolerance must not be negative", options.tolerance);
  require(options.max_iterations > 0, "max_iterations must be positive", options.max_iterations);
}

template <class Exec>
FactorSize EigenSearch<Exec>::factor_size() {
  const FactorSize size = sizing_.predict();
  sizing_.release();
  return size;
}

template <class Exec>
double EigenSearch<Exec>::lobpcg_step_cost(const EigenRequest& request) const {
  const bool multigrid = request.which != Which::largest && pencil.traits.maybe_definite;
  const bool woven = multigrid && is_host<Exec> && pencil.traits.comm.size() == 1;
  return (woven ? 0.6 : 1.5) * lobpcg_block(request.count) *
         iteration_cost(pencil.traits, Method::gmres,
                        multigrid ? Preconditioning::amg : Preconditioning::none);
}

/// Lanczos needs at least two factors.
template <class Exec>
bool EigenSearch<Exec>::lanczos_within(const EigenRequest& request, double budget) {
  SystemTraits traits = pencil.traits;
  traits.maybe_definite = false;  // a band has no inertia
  traits.solves = 20 + 2 * request.count;
  return factors_.within(traits, budget / 2).has_value();
}

template <class Exec>
double EigenSearch<Exec>::choose(const EigenRequest& request, EigenResult& result) {
  const SystemTraits& traits = pencil.traits;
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
  return require_room(request, result.method);
}

template <class Exec>
double EigenSearch<Exec>::require_room(const EigenRequest& request, EigenMethod method) {
  const SystemTraits& traits = pencil.traits;
  const std::string what = "a search for " + std::to_string(request.count) + " eigenvalues";
  const double copies = pencil.has_mass() ? 2 : 1;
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
  require_more_on_each(space_of<Exec>, in_space + (is_host<Exec> ? on_host : 0), what, traits.comm);
  require_more_on_each(Space::openmp, on_host, what, traits.comm);
  return in_space + on_host;
}

template <class Exec>
EigenPairs<Exec> EigenSearch<Exec>::search(const EigenRequest& request, const Monitor& monitor,
                                           EigenResult& result) {
  if (result.method == EigenMethod::dense) return dense(request);
  if (result.method == EigenMethod::lobpcg) {
    bool changes = false;
    // Unless A proves indefinite, those nearest to a shift that is not positive are the smallest.
    const bool nearest = request.which == Which::nearest;
    const EigenRequest end{request.count, nearest ? Which::smallest : request.which};
    EigenPairs<Exec> found = lobpcg<Exec>(pencil, end, options_, monitor, [&](int done) {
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
  return lanczos(pencil, request, options_, monitor);
}

template <class Exec>
EigenPairs<Exec> EigenSearch<Exec>::dense(const EigenRequest& request) {
  const auto size = static_cast<int>(pencil.traits.rows);
  const Basis<Exec> basis = pencil.basis(size);
  std::vector<double> identity(basis.v.size());
  const std::int64_t first = pencil.stiffness().first();
  for (std::int64_t i = 0; i < pencil.rows(); ++i) identity[i + (first + i) * pencil.rows()] = 1;
  copy_array(Array<const double>(identity.data(), pencil.rows(), size), basis.v);
  if (pencil.has_mass()) pencil.complete(basis, 0, size, size, 1);
  EigenPairs<Exec> found{pencil.rayleigh_ritz(basis, size), basis.v, 0, true};
  keep_pairs(pencil, basis.v, found.pairs, most_wanted(request, found.pairs));
  return found;
}

template <class Exec>
void EigenSearch<Exec>::judge(const EigenRequest& request, const EigenPairs<Exec>& found,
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
                        pencil.parts.forgiving;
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

template <class Exec>
MultiVector<Exec> EigenSearch<Exec>::run(const EigenRequest& request, const Monitor& monitor,
                                         EigenResult& result) {
  const EigenPairs<Exec> found = search(request, monitor, result);
  judge(request, found, result);
  // A vector takes the sign of its product with a fixed positive one, which no rounding changes.
  const auto count = static_cast<int>(found.pairs.size());
  const MultiVector<Exec> fixed = pencil.vectors(1);
  pencil.randomize(as_block(fixed), 0, 0);
  SmallDense signs = pencil.gram(as_block(fixed), block_of<Exec>(found.vectors, 0, count));
  for (double& sign : signs.values) sign = std::copysign(1.0, sign);
  const std::vector<int> order = most_wanted({count}, found.pairs);
  pencil.transform(found.vectors, 0, diagonal_matrix(signs.values).select(order));
  for (const int k : order) {
    result.eigenvalues.push_back(found.pairs[k].value);
    result.residuals.push_back(found.pairs[k].residual);
  }
  return found.vectors;
}

template class EigenSearch<Instance>;

}  // namespace sheaf::detail
