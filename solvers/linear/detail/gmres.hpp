#pragma once

// Restarted GMRES (Saad and Schultz, 1986), preconditioned from the right, so that it minimises the
// residual itself. Row weights W make the matrix W A M W⁻¹.

#include <utility>

#include "sheaf/kernels/dense/detail/blas.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/krylov_method.hpp"

namespace sheaf::detail {

/// y = factor * x, times or over the weights if there are any.
struct Weigh {
  double* y;
  const double* x;
  double factor;
  const double* weights;
  bool divides = false;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    y[i] = factor * (weights == nullptr ? x[i] : divides ? x[i] / weights[i] : x[i] * weights[i]);
  }
};

/// The least-squares problem of a cycle, kept triangular by Givens rotations.
class Hessenberg {
 public:
  explicit Hessenberg(double norm) : rhs_{norm} {}

  [[nodiscard]] int size() const { return static_cast<int>(columns_.size()); }
  [[nodiscard]] double residual() const { return std::abs(rhs_.back()); }

  /// Takes a column of size() + 2 entries, unless it depends on the others.
  [[nodiscard]] bool add(std::vector<double> h) {
    const int k = size();
    double largest = 0;
    for (const double entry : h) largest = std::max(largest, std::abs(entry));
    for (int i = 0; i < k; ++i) {
      const auto [c, s] = rotations_[i];
      const double above = h[i];
      h[i] = c * above + s * h[i + 1];
      h[i + 1] = c * h[i + 1] - s * above;
    }
    const double length = std::hypot(h[k], h[k + 1]);
    if (!(length > 1e-16 * largest)) return false;
    const auto [c, s] = rotations_.emplace_back(h[k] / length, h[k + 1] / length);
    h[k] = length;
    rhs_.push_back(-s * rhs_[k]);
    rhs_[k] *= c;
    columns_.push_back(std::move(h));
    return true;
  }

  [[nodiscard]] std::vector<double> solution() const {
    std::vector<double> y(rhs_.begin(), rhs_.end() - 1);
    for (int j = size() - 1; j >= 0; --j) {
      y[j] /= columns_[j][j];
      for (int i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  std::vector<std::vector<double>> columns_;
  std::vector<std::pair<double, double>> rotations_;
  std::vector<double> rhs_;
};

template <class Exec>
class Gmres final : public KrylovMethod<Exec> {
 public:
  Gmres(const Residuals<Exec>& space, std::int64_t ghosts, const Preconditioner<Exec>* m,
        int restart)
      : KrylovMethod<Exec>(space, ghosts, m), blas_(space.norms.exec), restart_(restart) {
    require_more_memory(space_of<Exec>, 8.0 * this->stride_ * (restart + 3.0),
                        "GMRES with a restart of " + std::to_string(restart), space.norms.comm);
    basis_ = allocate<double>(blas_.exec(), "sheaf::Gmres::basis", this->stride_, restart + 1);
    work_ = this->vectors(2);
    weights_ = allocate<double>(blas_.exec(), "sheaf::Gmres::weights", restart + 1);
  }

  SolveStatus improve(const KrylovRun<Exec>& run, double* r, double* x) override {
    const Residuals<Exec>& space = this->space_;
    const Columns<double> v = basis_;
    const Columns<double> work = work_;
    double norm = run.start;
    for (int steps = 0;;) {
      space.for_rows(Weigh{v[0], r, 1 / norm, run.weights});
      Hessenberg h(norm);
      for (bool grows = true;
           grows && h.size() < restart_ && steps < run.most_steps && h.residual() > run.target;
           ++steps) {
        const int k = h.size() + 1;
        this->multiply(run.a, direction(run, v[k - 1]), v[k]);
        if (run.weights != nullptr) space.for_rows(Weigh{v[k], v[k], 1, run.weights});
        const std::vector<double> column = orthogonalize(k);
        if (!std::isfinite(column[k])) return SolveStatus::overflow;
        grows = h.add(column) && column[k] > 0;
        if (grows) space.for_rows(Combine{v[k], 1 / column[k], v[k]});
        run.after_step(h.residual());
      }
      if (h.size() == 0) return SolveStatus::converged;
      add_combination(h.solution(), 1, 0, v[h.size()]);
      double* step = direction(run, v[h.size()]);
      space.for_rows(Combine{x, 1, x, 1, step});
      run.after_move();
      if (h.residual() <= run.target || steps >= run.most_steps || h.residual() > 0.9999 * norm)
        return SolveStatus::converged;
      this->multiply(run.a, step, work[0]);
      space.for_rows(Combine{r, 1, r, -1, work[0]});
      const double before = std::exchange(norm, space.norms.euclidean(Weighted{r, run.weights}));
      if (!(norm < before) || norm <= run.target) return SolveStatus::converged;
    }
  }

 private:
  /// M W⁻¹ u, in the second work vector.
  double* direction(const KrylovRun<Exec>& run, const double* u) const {
    const Columns<double> work = work_;
    if (run.weights != nullptr) this->space_.for_rows(Weigh{work[0], u, 1, run.weights, true});
    this->precondition(run.weights != nullptr ? work[0] : u, work[1]);
    return work[1];
  }

  [[nodiscard]] DenseBlock basis(int count) const {
    return {basis_.data(), this->rows_, count, this->stride_};
  }

  /// y = alpha V weights + beta y.
  void add_combination(std::vector<double> weights, double alpha, double beta, double* y) const {
    const auto count = static_cast<int>(weights.size());
    Kokkos::deep_copy(blas_.exec(), Vector<Exec>(weights_.data(), count),
                      as_view(std::span(weights)));
    blas_.gemm(alpha, basis(count), Form::plain, {weights_.data(), count, 1, count}, Form::plain,
               beta, {y, this->rows_, 1, this->stride_});
    blas_.exec().fence();
  }

  /// Takes the earlier vectors out of vector k, and returns their weights and its length. Classical
  /// Gram-Schmidt needs one sum over the ranks, and a second pass only after much has cancelled.
  [[nodiscard]] std::vector<double> orthogonalize(int k) const {
    double* w = Columns<double>(basis_)[k];
    std::vector<double> column(k + 1);
    for (int pass = 0; pass < 2; ++pass) {
      blas_.gemm(1, basis(k + 1), Form::transposed, {w, this->rows_, 1, this->stride_}, Form::plain,
                 0, {weights_.data(), k + 1, 1, k + 1});
      std::vector<double> dots = download(blas_.exec(), Vector<Exec>(weights_.data(), k + 1));
      reduce_all(this->space_.norms.comm, Reduce::sum, dots);
      const double whole = dots[k];
      dots.pop_back();
      double left = whole;
      for (int i = 0; i < k; ++i) {
        column[i] += dots[i];
        left -= dots[i] * dots[i];
      }
      add_combination(dots, -1, 1, w);
      const bool enough = left > 0.01 * whole;
      if (enough || pass == 1) column[k] = std::sqrt(this->space_.norms.total(Weighted{w, w}));
      if (enough) break;
    }
    return column;
  }

  Blas<Exec> blas_;
  int restart_;
  MultiVector<Exec> basis_;
  MultiVector<Exec> work_;
  Vector<Exec> weights_;
};

}  // namespace sheaf::detail
