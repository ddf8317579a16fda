#include "sheaf/solvers/gp/detail/rank_engine.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/kernels/ranks/detail/scalapack.hpp"
#include "sheaf/solvers/detail/replicates.hpp"
#include "sheaf/solvers/gp/detail/jitter.hpp"
#include "sheaf/solvers/gp/detail/tiles.hpp"

namespace sheaf::detail {
namespace {

/// The points predicted at once: as many blocks for each column of ranks, and about an eighth of
/// the matrix. The factor travels once for each batch, so they should be wide.
std::int64_t batch_for(std::int64_t rows, const GridShape& shape) {
  const std::int64_t round = std::int64_t{CyclicAxis::block} * shape.columns.ranks;
  return round * std::max<std::int64_t>(rows / 8 / round, rows < 2048 ? 4 : 1);
}

class RankEngine final : public GpEngine {
 public:
  RankEngine(Space space, const Communicator& ranks, const GpPoints& points,
             std::span<const double> noise, int slots)
      : points_(points),
        noise_(noise),
        rows_(std::ssize(noise)),
        slots_(slots),
        tiles_(make_gp_tiles(space, {rows_, static_cast<int>(points.size()), slots})),
        grid_(ranks),
        matrix_(grid_, rows_, rows_) {}

  Factor factor(const FlatKernel& kernel, double noise, const Monitor& monitor) override {
    tiles_->set_kernel(kernel);
    std::vector<double> variances(rows_);
    std::vector<double> roots;
    const double jitter = least_data_jitter(variances, [&](double added) {
      report_together(monitor, "factor", 0);
      fill(matrix_, points_, points_, true);
      std::vector<double> shift(noise_.begin(), noise_.end());
      for (double& value : shift) value += noise + added;
      matrix_.shift_diagonal(shift);
      std::ranges::copy(matrix_.diagonal(), variances.begin());
      if (!scalapack::factor(matrix_)) return false;
      roots = matrix_.diagonal();
      return pivots_stand(roots, variances, allow_small_pivots);
    });
    return {log_determinant_of(roots), jitter};
  }

  void solve(std::span<double> columns, bool transposed) override {
    CyclicMatrix b(grid_, rows_, std::ssize(columns) / rows_);
    b.take(columns.data(), rows_);
    scalapack::solve(matrix_, transposed, b);
    b.gather(columns);
  }

  Slopes differentiate(std::span<const double> alpha, const Monitor& monitor) override {
    report_together(monitor, "invert", 0);
    scalapack::invert(matrix_);
    std::vector<double> gradient(slots_);
    for (const CyclicMatrix::Panel& panel : matrix_.panels(true))
      tiles_->contract(panel, points_, alpha, gradient);
    reduce_all(grid_.ranks, Reduce::sum, std::span(gradient));
    return slopes_from_inverse(std::move(gradient), matrix_.diagonal(), alpha);
  }

  Projection project(const GpPoints& points, std::span<const double> columns,
                     const Monitor& monitor) override {
    const std::int64_t count = std::ssize(points[0]);
    const std::int64_t width = std::ssize(columns) / rows_;
    const std::int64_t batch = batch_for(rows_, grid_.shape);
    std::vector<double> given;  // this rank's rows of the columns
    for (std::int64_t k = 0; k < width; ++k) {
      for (const std::int64_t row : matrix_.rows()) given.push_back(columns[k * rows_ + row]);
    }
    Projection result{std::vector<double>(count), std::vector<double>(count * width)};
    for (std::int64_t first = 0; first < count; first += batch) {
      report_together(monitor, "predict", static_cast<double>(first) / static_cast<double>(count));
      const std::int64_t size = std::min(batch, count - first);
      project_batch(slice(points, first, size), given,
                    std::span(result.variance).subspan(first, size),
                    std::span(result.products).subspan(first * width, size * width));
    }
    return result;
  }

  std::vector<double> weigh_covariances(const GpPoints& points, std::span<const double> weights,
                                        const Monitor& monitor) override {
    const std::int64_t count = std::ssize(points[0]);
    const std::int64_t batch = batch_for(rows_, grid_.shape);
    std::vector<double> sums(count);
    for (std::int64_t first = 0; first < count; first += batch) {
      report_together(monitor, "predict", static_cast<double>(first) / static_cast<double>(count));
      const std::int64_t size = std::min(batch, count - first);
      CyclicMatrix k(grid_, rows_, size);
      fill(k, points_, slice(points, first, size), false);
      for (std::size_t j = 0; j < k.columns().size(); ++j) {
        const double* column = k.local().data + j * k.local().stride;
        for (const std::int64_t row : k.rows())
          sums[first + k.columns()[j]] += *column++ * weights[row];
      }
    }
    reduce_all(grid_.ranks, Reduce::sum, std::span(sums));
    return sums;
  }

  std::vector<double> covariance(const GpPoints& points) override {
    const std::int64_t size = std::ssize(points[0]);
    CyclicMatrix posterior(grid_, size, size);
    fill(posterior, points, points, true);
    scalapack::subtract_square(solved_covariances(points), posterior);
    std::vector<double> whole(size * size);
    posterior.gather(whole);
    return whole;
  }

  GpSamples sample(const GpPoints& points, std::span<const double> s, int count, std::uint64_t seed,
                   const Monitor& monitor) override {
    const std::int64_t size = std::ssize(points[0]);
    const CyclicMatrix v = solved_covariances(points);
    CyclicMatrix posterior(grid_, size, size);
    fill(posterior, points, points, true);
    const std::vector<double> prior = posterior.diagonal();
    GpSamples samples;
    samples.jitter = least_sample_jitter(prior, [&](double added) {
      report_together(monitor, "sample", 0);
      if (added > 0) fill(posterior, points, points, true);
      scalapack::subtract_square(v, posterior);
      posterior.shift_diagonal(std::vector(size, added));
      return scalapack::factor(posterior) && pivots_stand(posterior.diagonal(), prior);
    });

    const std::int64_t height = std::ssize(s) / size;
    const std::vector<double> normals = tiles_->normals(size + height, count, seed);
    CyclicMatrix z(grid_, size, count);
    z.take(normals.data(), size + height);
    scalapack::multiply(posterior, z);
    std::vector<double> draws(size * count);
    z.gather(draws);
    for (std::int64_t k = 0; k < count; ++k) {
      const double* extra = normals.data() + k * (size + height) + size;
      std::vector<double>& draw = samples.draws.emplace_back(size);
      for (std::int64_t i = 0; i < size; ++i)
        draw[i] =
            std::inner_product(extra, extra + height, s.data() + i * height, draws[k * size + i]);
    }
    return samples;
  }

 private:
  static GpPoints slice(const GpPoints& points, std::int64_t first, std::int64_t size) {
    GpPoints some;
    for (const std::vector<double>& input : points)
      some.emplace_back(input.begin() + first, input.begin() + first + size);
    return some;
  }

  /// If one rank's monitor cancels, all ranks throw.
  void report_together(const Monitor& monitor, std::string_view phase, double fraction) const {
    cancel_together(grid_.ranks, [&] { report(monitor, phase, fraction); });
  }

  void fill(CyclicMatrix& matrix, const GpPoints& down, const GpPoints& across, bool lower) {
    for (const CyclicMatrix::Panel& panel : matrix.panels(lower)) tiles_->fill(panel, down, across);
  }

  CyclicMatrix solved_covariances(const GpPoints& points) {
    CyclicMatrix v(grid_, rows_, std::ssize(points[0]));
    fill(v, points_, points, false);
    scalapack::solve(matrix_, false, v);
    return v;
  }

  /// Each rank sums over the rows that it holds, and those of the grid's first row bring the prior.
  void project_batch(const GpPoints& points, std::span<const double> given,
                     std::span<double> variance, std::span<double> products) {
    const CyclicMatrix v = solved_covariances(points);
    const HostMatrix& own = v.local();
    const std::int64_t width = std::ssize(products) / std::ssize(variance);
    const std::vector<double> prior = grid_.shape.rows.own == 0
                                          ? tiles_->variances(points, v.columns())
                                          : std::vector<double>(own.columns);
#pragma omp parallel for
    for (std::int64_t j = 0; j < own.columns; ++j) {
      const double* column = own.data + j * own.stride;
      const auto times = [&](const double* other) {
        return std::transform_reduce(column, column + own.rows, other, 0.0);
      };
      const std::int64_t point = v.columns()[j];
      variance[point] = prior[j] - times(column);
      for (std::int64_t k = 0; k < width; ++k)
        products[point * width + k] = times(given.data() + k * own.rows);
    }
    reduce_all(grid_.ranks, Reduce::sum, variance);
    reduce_all(grid_.ranks, Reduce::sum, products);
  }

  const GpPoints& points_;
  std::span<const double> noise_;
  std::int64_t rows_;
  int slots_;
  std::unique_ptr<GpTiles> tiles_;
  ProcessGrid grid_;
  CyclicMatrix matrix_;
};

}  // namespace

std::unique_ptr<GpEngine> make_gp_rank_engine(Space space, const Communicator& ranks,
                                              const GpPoints& points, std::span<const double> noise,
                                              int slots) {
  return std::make_unique<RankEngine>(space, ranks, points, noise, slots);
}

double gp_rank_engine_bytes(const GpSizes& sizes, int ranks) {
  const GridShape shape(ranks);
  const std::int64_t n = sizes.rows;
  const double matrices = shape.entries(n, n) + shape.entries(n, batch_for(n, shape));
  // ScaLAPACK's own: a few panels down and across.
  const std::int64_t panels = (shape.rows.held(n) + shape.columns.held(n)) * 3 * CyclicAxis::block;
  const std::int64_t tile = GpTiles::most_rows * (CyclicAxis::block + sizes.inputs + 1);
  const std::int64_t thin = n * (2 * sizes.inputs + 8) + std::int64_t{1024} * sizes.slots;
  return sizeof(double) * (matrices + static_cast<double>(panels + tile + thin));
}

}  // namespace sheaf::detail
