#include "sheaf/solvers/gp/detail/engine.hpp"

#include <algorithm>

#include "sheaf/kernels/dense/detail/cholesky.hpp"
#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/solvers/gp/detail/covariance_passes.hpp"
#include "sheaf/solvers/gp/detail/jitter.hpp"

namespace sheaf::detail {
namespace {

/// Columns start on cache lines, but not a power of two apart, where they would evict each other.
std::int64_t stride_for(std::int64_t rows) {
  const std::int64_t stride = ceil_div(rows, 16) * 16;
  return stride % 256 == 0 ? stride + 16 : stride;
}

/// A batch of predictions may take this many doubles, even where the matrix is small.
template <class Exec>
constexpr std::int64_t least_batch_doubles = is_host<Exec> ? 1 << 18 : 1 << 22;

template <class Exec>
std::int64_t workspace_doubles(const GpSizes& sizes) {
  const std::int64_t batch = std::min<std::int64_t>(sizes.rows / 8, is_host<Exec> ? 512 : 4096);
  return std::max({Cholesky<Exec>::inverse_workspace(sizes.rows), batch * stride_for(sizes.rows),
                   std::int64_t{1024} * sizes.slots});
}

/// Adds to the diagonal, and copies it out.
struct ShiftDiagonal {
  DenseBlock matrix;
  const double* each;  ///< May be null.
  double all;
  double* copy;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    copy[i] = matrix(i, i) += all + (each == nullptr ? 0 : each[i]);
  }
};

struct ClearUpper {
  DenseBlock matrix;
  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t column) const {
    if (column > row) matrix(row, column) = 0;
  }
};

struct DrawNormal {
  DenseBlock normals;
  std::uint64_t seed;
  KOKKOS_FUNCTION void operator()(std::int64_t point, std::int64_t draw) const {
    normals(point, draw) = keyed_normal(seed, point, draw);
  }
};

template <class Exec>
class Engine final : public GpEngine {
 public:
  Engine(const Exec& exec, const GpPoints& points, std::span<const double> noise, int slots,
         GpFactorization factorization)
      : exec_(exec),
        rows_(std::ssize(noise)),
        cholesky_(exec),
        points_(upload_points(points)),
        noise_(upload(exec, "sheaf::Gp::noise", noise)),
        storage_(allocate<double>(exec, "sheaf::Gp::matrix", stride_for(rows_), rows_)),
        matrix_(as_block(storage_).part(0, 0, rows_, rows_)),
        workspace_(allocate<double>(
            exec, "sheaf::Gp::workspace",
            workspace_doubles<Exec>({rows_, static_cast<int>(points.size()), slots}))),
        alpha_(zeros<double>(exec, "sheaf::Gp::alpha", padded(rows_))),
        results_(allocate<double>(exec, "sheaf::Gp::results",
                                  rows_ + std::max<std::int64_t>(rows_, slots))),
        slots_(slots),
        factorization_(factorization),
        kernel_(exec) {}

  Factor factor(const FlatKernel& kernel, double noise, const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::factor");
    kernel_.set(kernel);
    std::vector<double> diagonals(results_.size());
    const std::span<const double> variances = std::span(diagonals).first(rows_);
    const std::span<const double> roots = std::span(diagonals).subspan(rows_, rows_);
    const double jitter = least_data_jitter(variances, [&](double added) {
      report(monitor, "factor", 0);
      fill_covariance(exec_, items(points_, points_, matrix_, true));
      shift_diagonal(matrix_, noise_.data(), noise + added, results_.data());
      bool factored = true;
      if (factorization_ == GpFactorization::vendor) {
        factored = blas().potrf(matrix_);
      } else {
        cholesky_.factor(matrix_, cholesky_.blocks_for(rows_), reporter(monitor, "factor"));
      }
      shift_diagonal(matrix_, nullptr, 0, results_.data() + rows_);
      Kokkos::deep_copy(exec_, as_view(std::span(diagonals)), results_);
      exec_.fence();
      return factored && pivots_stand(roots, variances, allow_small_pivots);
    });
    return {log_determinant_of(roots), jitter};
  }

  void solve(std::span<double> columns, bool transposed) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::solve");
    const std::int64_t most = std::ssize(workspace_) / rows_ * rows_;
    for (std::int64_t first = 0; first < std::ssize(columns); first += most) {
      const std::span<double> some =
          columns.subspan(first, std::min(most, std::ssize(columns) - first));
      const Vector<Exec> copy(workspace_.data(), some.size());
      Kokkos::deep_copy(exec_, copy, as_view(some));
      blas().trsm(matrix_, transposed ? Form::transposed : Form::plain,
                  {copy.data(), rows_, std::ssize(some) / rows_, rows_});
      Kokkos::deep_copy(exec_, as_view(some), copy);
    }
    exec_.fence();
  }

  Slopes differentiate(std::span<const double> alpha, const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::gradient");
    Kokkos::deep_copy(exec_, Vector<Exec>(alpha_.data(), rows_), as_view(alpha));
    cholesky_.invert(matrix_, workspace_.data(), reporter(monitor, "invert"));
    contract_gradient(exec_, items(points_, points_, matrix_, true), alpha_.data(), alpha_.data(),
                      workspace_, slots_, results_.data() + rows_);
    shift_diagonal(matrix_, nullptr, 0, results_.data());
    const std::vector<double> all = download(exec_, results_);
    const auto split = all.begin() + rows_;
    return slopes_from_inverse({split, split + slots_}, {all.begin(), split}, alpha);
  }

  Projection project(const GpPoints& points, std::span<const double> columns,
                     const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::predict");
    const std::int64_t count = std::ssize(points[0]);
    const std::int64_t width = std::ssize(columns) / rows_;
    const std::int64_t stride = matrix_.stride;
    const auto [batch, storage] = make_batch(count);
    const Vector<Exec> given = upload(exec_, "sheaf::Gp::weights", columns);
    const Points some = zeros<double>(exec_, "sheaf::Gp::points", padded(batch), points.size());
    const Vector<Exec> sums = allocate<double>(exec_, "sheaf::Gp::sums", (2 + width) * batch);

    Projection result{std::vector<double>(count), std::vector<double>(count * width)};
    for (std::int64_t first = 0; first < count; first += batch) {
      report(monitor, "predict", static_cast<double>(first) / static_cast<double>(count));
      const std::int64_t size = std::min(batch, count - first);
      const DenseBlock v{storage.data(), rows_, size, stride};
      copy_points(points, first, size, some);
      solve_covariances(some, v, sums.data());
      ColumnSums<Exec>{v, true, sums.data() + size}.launch(exec_);
      blas().gemm(1, {given.data(), rows_, width, rows_}, Form::transposed, v, Form::plain, 0,
                  {sums.data() + 2 * size, width, size, width});
      const std::vector<double> all =
          download(exec_, Vector<Exec>(sums.data(), (2 + width) * size));
      for (std::int64_t i = 0; i < size; ++i) result.variance[first + i] = all[i] - all[size + i];
      std::copy(all.begin() + 2 * size, all.end(), result.products.begin() + first * width);
    }
    return result;
  }

  std::vector<double> weigh_covariances(const GpPoints& points, std::span<const double> weights,
                                        const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::predict_mean");
    const std::int64_t count = std::ssize(points[0]);
    const std::int64_t stride = matrix_.stride;
    const auto [batch, storage] = make_batch(count);
    const Vector<Exec> given = upload(exec_, "sheaf::Gp::weights", weights);
    const Points some = zeros<double>(exec_, "sheaf::Gp::points", padded(batch), points.size());
    const Vector<Exec> sums = allocate<double>(exec_, "sheaf::Gp::sums", count);
    for (std::int64_t first = 0; first < count; first += batch) {
      report(monitor, "predict", static_cast<double>(first) / static_cast<double>(count));
      const std::int64_t size = std::min(batch, count - first);
      const DenseBlock k{storage.data(), rows_, size, stride};
      copy_points(points, first, size, some);
      fill_covariance(exec_, items(points_, some, k, false));
      blas().gemm(1, {given.data(), rows_, 1, rows_}, Form::transposed, k, Form::plain, 0,
                  {sums.data() + first, 1, size, 1});
    }
    return download(exec_, sums);
  }

  std::vector<double> covariance(const GpPoints& points) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::covariance");
    const std::int64_t size = std::ssize(points[0]);
    const Points places = upload_points(points);
    const Points v = allocate<double>(exec_, "sheaf::Gp::solved", rows_, size);
    const Points posterior = zeros<double>(exec_, "sheaf::Gp::posterior", size, size);
    const Vector<Exec> prior = allocate<double>(exec_, "sheaf::Gp::diagonal", size);
    solve_covariances(places, as_block(v), prior.data());
    fill_covariance(exec_, items(places, places, as_block(posterior), true));
    blas().syrk(-1, as_block(v), Form::transposed, as_block(posterior));
    return download(exec_, Vector<Exec>(posterior.data(), size * size));
  }

  GpSamples sample(const GpPoints& points, std::span<const double> s, int count, std::uint64_t seed,
                   const Monitor& monitor) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Gp::sample");
    const std::int64_t size = std::ssize(points[0]);
    const std::int64_t height = std::ssize(s) / size;
    const Points places = upload_points(points);
    const Vector<Exec> extra = upload(exec_, "sheaf::Gp::mean_uncertainty", s);
    const Points v = allocate<double>(exec_, "sheaf::Gp::solved", rows_, size);
    const Points storage = allocate<double>(exec_, "sheaf::Gp::posterior", size, size);
    const Vector<Exec> diagonal = allocate<double>(exec_, "sheaf::Gp::diagonal", size);
    const DenseBlock posterior = as_block(storage);
    solve_covariances(places, as_block(v), diagonal.data());
    const std::vector<double> prior = download(exec_, diagonal);

    GpSamples samples;
    samples.jitter = least_sample_jitter(prior, [&](double added) {
      fill_covariance(exec_, items(places, places, posterior, true));
      blas().syrk(-1, as_block(v), Form::transposed, posterior);
      shift_diagonal(posterior, nullptr, added, diagonal.data());
      cholesky_.factor(posterior, cholesky_.blocks_for(size), reporter(monitor, "sample"));
      shift_diagonal(posterior, nullptr, 0, diagonal.data());
      return pivots_stand(download(exec_, diagonal), prior);
    });
    const Points normals = allocate<double>(exec_, "sheaf::Gp::normals", size + height, count);
    const Points draws = allocate<double>(exec_, "sheaf::Gp::draws", size, count);
    const DenseBlock z = as_block(normals);
    for_entries("sheaf::Gp::clear_upper", exec_, size, size, ClearUpper{posterior});
    for_entries("sheaf::Gp::normals", exec_, size + height, count, DrawNormal{z, seed});
    blas().gemm(1, posterior, Form::plain, z.part(0, 0, size, count), Form::plain, 0,
                as_block(draws));
    if (height > 0) {
      blas().gemm(1, {extra.data(), height, size, height}, Form::transposed,
                  z.part(size, 0, height, count), Form::plain, 1, as_block(draws));
    }
    for (int k = 0; k < count; ++k) {
      samples.draws.push_back(download(exec_, Vector<Exec>(draws.data() + k * size, size)));
    }
    return samples;
  }

 private:
  using Points = MultiVector<Exec>;

  [[nodiscard]] const Blas<Exec>& blas() const { return cholesky_.blas(); }

  static StepReport reporter(const Monitor& monitor, std::string_view phase) {
    return [&monitor, phase](double fraction) { report(monitor, phase, fraction); };
  }

  /// How many of `count` points go together, and room for their covariances with the data.
  [[nodiscard]] std::pair<std::int64_t, Vector<Exec>> make_batch(std::int64_t count) const {
    const std::int64_t room = std::max<std::int64_t>(workspace_.size(), least_batch_doubles<Exec>);
    const std::int64_t batch = std::min(count, room / matrix_.stride);
    const std::int64_t doubles = batch * matrix_.stride;
    if (doubles <= std::ssize(workspace_)) return {batch, workspace_};
    return {batch, allocate<double>(exec_, "sheaf::Gp::batch", doubles)};
  }

  void copy_points(const GpPoints& from, std::int64_t first, std::int64_t count,
                   const Points& to) const {
    for (std::size_t d = 0; d < from.size(); ++d) {
      Kokkos::deep_copy(exec_, Vector<Exec>(to.data() + d * to.extent(0), count),
                        as_view(std::span(from[d]).subspan(first, count)));
    }
  }

  [[nodiscard]] Points upload_points(const GpPoints& from) const {
    const std::int64_t count = std::ssize(from[0]);
    Points to = zeros<double>(exec_, "sheaf::Gp::points", padded(count), from.size());
    copy_points(from, 0, count, to);
    exec_.fence();
    return to;
  }

  [[nodiscard]] CovarianceItems<Exec> items(const Points& rows, const Points& columns,
                                            const DenseBlock& matrix, bool lower) const {
    return {kernel_.arrays(), as_block(rows), as_block(columns), matrix, lower};
  }

  void shift_diagonal(const DenseBlock& matrix, const double* each, double all,
                      double* copy) const {
    Kokkos::parallel_for("sheaf::Gp::diagonal", Range<Exec>(exec_, 0, matrix.rows),
                         ShiftDiagonal{matrix, each, all, copy});
  }

  void solve_covariances(const Points& points, const DenseBlock& v, double* prior) const {
    Kokkos::parallel_for("sheaf::Gp::prior", Range<Exec>(exec_, 0, v.columns),
                         PriorVariance{kernel_.arrays(), as_block(points), prior});
    fill_covariance(exec_, items(points_, points, v, false));
    blas().trsm(matrix_, Form::plain, v);
  }

  Exec exec_;
  std::int64_t rows_;
  Cholesky<Exec> cholesky_;
  Points points_;
  Vector<Exec> noise_;
  MultiVector<Exec> storage_;
  DenseBlock matrix_;
  Vector<Exec> workspace_;
  Vector<Exec> alpha_;
  Vector<Exec> results_;  ///< Two short results side by side, to come to the host in one copy.
  int slots_;
  GpFactorization factorization_;
  StoredKernel<Exec> kernel_;
};

}  // namespace

template <class Exec>
std::unique_ptr<GpEngine> make_gp_engine_on(const Exec& exec, const GpPoints& points,
                                            std::span<const double> noise, int slots,
                                            GpFactorization factorization) {
  return std::make_unique<Engine<Exec>>(exec, points, noise, slots, factorization);
}

template <class Exec>
double gp_engine_bytes_on(const Exec& /*exec*/, const GpSizes& sizes) {
  const double columns = static_cast<double>(sizes.rows) + 2 * sizes.inputs + 8;
  const std::int64_t workspace = workspace_doubles<Exec>(sizes);
  const std::int64_t batch = workspace < least_batch_doubles<Exec> ? least_batch_doubles<Exec> : 0;
  return sizeof(double) * (columns * stride_for(sizes.rows) + workspace + batch);
}

template std::unique_ptr<GpEngine> make_gp_engine_on(const Instance&, const GpPoints&,
                                                     std::span<const double>, int, GpFactorization);
template double gp_engine_bytes_on(const Instance&, const GpSizes&);

}  // namespace sheaf::detail
