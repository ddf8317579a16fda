#pragma once

// Restarted GMRES (Saad and Schultz, 1986), preconditioned from the right, so that it minimises the
// residual itself. Row weights W make the matrix W A M W⁻¹.

#include <utility>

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

/// The shares of the products of the last of some vectors with each of them.
struct DotsWithLast {
  std::int64_t rows;
  Columns<const double> v;
  int count;
  PartialSums sums;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const double* w = v[count - 1];
    for (int c = 0; c < count; c += 2) {
      const double* a = v[c];
      const double* b = v[Kokkos::min(c + 1, count - 1)];
      const SumPair sum = part.sum_rows(rows, [=](std::int64_t i, double& first, double& second) {
        first += a[i] * w[i];
        second += b[i] * w[i];
      });
      if (part.leads()) sums(part.index, c) = sum.first, sums(part.index, c + 1) = sum.second;
    }
  }
};

/// Replaces the last of some vectors by a combination of them all.
template <int Run>
struct CombineIntoLast {
  std::int64_t rows;
  Columns<double> v;
  int count;
  const double* weights;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * Run;
    const auto length =
        static_cast<int>(Run == 1 ? 1 : Kokkos::min<std::int64_t>(Run, rows - first));
    double sums[Run] = {};
    for (int c = 0; c < count; ++c) {
      for (int r = 0; r < length; ++r) sums[r] += weights[c] * v[c][first + r];
    }
    for (int r = 0; r < length; ++r) v[count - 1][first + r] = sums[r];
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
      : KrylovMethod<Exec>(space, ghosts, m), exec_(space.norms.exec), restart_(restart) {
    require_more_on_each(space_of<Exec>, 8.0 * this->stride_ * (restart + 3.0),
                         "GMRES with a restart of " + std::to_string(restart), space.norms.comm);
    basis_ = allocate<double>(exec_, "sheaf::Gmres::basis", this->stride_, restart + 1);
    work_ = this->vectors(2);
    weights_ = allocate<double>(exec_, "sheaf::Gmres::weights", restart + 1);
    shares_ = allocate<double>(exec_, "sheaf::Gmres::sums", (restart + 2) * resident_parts(exec_));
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
        run.after_step(h.residual());
      }
      if (h.size() == 0) return SolveStatus::converged;
      exec_.fence();
      combine(h.solution());
      double* step = direction(run, v[h.size() - 1]);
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
  /// M W⁻¹ u: in the second work vector, or u itself.
  double* direction(const KrylovRun<Exec>& run, double* u) const {
    if (run.weights == nullptr && this->m_ == nullptr) return u;
    const Columns<double> work = work_;
    if (run.weights != nullptr) this->space_.for_rows(Weigh{work[0], u, 1, run.weights, true});
    this->precondition(run.weights != nullptr ? work[0] : u, work[1]);
    return work[1];
  }

  /// Replaces the last of as many vectors as there are weights.
  void combine(std::vector<double> weights) {
    constexpr int run = is_host<Exec> ? 256 : 1;
    sent_ = std::move(weights);  // the copy may still be under way on return
    const auto count = static_cast<int>(sent_.size());
    if constexpr (!is_host<Exec>)
      Kokkos::deep_copy(exec_, Vector<Exec>(weights_.data(), count), as_view(std::span(sent_)));
    Kokkos::parallel_for("sheaf::Gmres::combine", Range<Exec>(exec_, 0, ceil_div(this->rows_, run)),
                         CombineIntoLast<run>{this->rows_, basis_, count,
                                              is_host<Exec> ? sent_.data() : weights_.data()});
  }

  /// Of vector k with itself and those before.
  [[nodiscard]] std::vector<double> dots(int k) const {
    const int parts = count_parts(exec_, this->rows_, 2 * (k + 1));
    launch_parts("sheaf::Gmres::dots", exec_, parts,
                 DotsWithLast{this->rows_, basis_, k + 1, {shares_.data(), parts, parts}});
    const std::vector<double> shares =
        download(exec_, Vector<Exec>(shares_.data(), (k + 1) * parts));
    std::vector<double> sums(k + 1);
    for (std::size_t s = 0; s < shares.size(); ++s) sums[s / parts] += shares[s];
    reduce_all(this->space_.norms.comm, Reduce::sum, sums);
    return sums;
  }

  /// Makes vector k orthonormal to those before, and returns their weights in it and its length.
  /// Classical Gram-Schmidt needs one sum over the ranks, which by Pythagoras gives the length too,
  /// and a second pass only after much has cancelled.
  [[nodiscard]] std::vector<double> orthogonalize(int k) {
    std::vector<double> column(k + 1);
    for (bool second = false;; second = true) {
      std::vector<double> weights = dots(k);
      double left = weights[k];
      for (int i = 0; i < k; ++i) {
        column[i] += weights[i];
        left -= weights[i] * weights[i];
      }
      const bool enough = left > 0.1 * weights[k];
      column[k] = enough ? std::sqrt(left) : std::isfinite(left) ? 0 : NAN;
      if (second && !enough) return column;
      const double scale = enough ? 1 / column[k] : 1;
      for (double& weight : weights) weight *= -scale;
      weights[k] = scale;
      combine(std::move(weights));
      if (enough) return column;
    }
  }

  Exec exec_;
  int restart_;
  MultiVector<Exec> basis_;
  MultiVector<Exec> work_;
  Vector<Exec> weights_;
  std::vector<double> sent_;
  Vector<Exec> shares_;
};

}  // namespace sheaf::detail
