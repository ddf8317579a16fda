#include "sheaf/solvers/gp/detail/memory.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/kernels/detail/block_cyclic.hpp"
#include "sheaf/solvers/gp/detail/rank_engine.hpp"

namespace sheaf::detail {
namespace {

/// Of the fullest rank.
struct Need {
  double bytes;
  double entries;  ///< Of the largest matrix that ScaLAPACK is given.
};

Need data_need(Space space, int ranks, const GpSizes& sizes) {
  if (ranks == 1) return {gp_engine_bytes(space, sizes), 0};
  return {gp_rank_engine_bytes(sizes, ranks), GridShape(ranks).entries(sizes.rows, sizes.rows)};
}

/// The solved covariances with the data, the points' own, and the normals, draws and their copy.
Need sample_need(int ranks, std::int64_t rows, std::int64_t points, std::int64_t count) {
  const auto size = static_cast<double>(points);
  if (ranks == 1)
    return {sizeof(double) * size * static_cast<double>(rows + points + 3 * count), 0};
  const GridShape shape(ranks);
  const double solved = shape.entries(rows, points);
  const double own = shape.entries(points, points);
  const double draws = shape.entries(points, count);
  return {sizeof(double) * (solved + own + draws + 3 * size * static_cast<double>(count)),
          std::max({solved, own, draws})};
}

void require(Space space, const Communicator& ranks, const Need& need, const std::string& what) {
  if (need.entries > GridShape::most_entries) {
    throw std::length_error(what + " needs more than " + std::to_string(ranks.size()) +
                            " ranks, since ScaLAPACK can index only 2147483647 entries of a matrix "
                            "on each");
  }
  require_memory(ranks.size() == 1 ? space : Space::openmp, need.bytes, what, ranks);
}

/// If need_of(count) is too much, the error also names the largest count that is not.
template <class NeedOf>
void require_count(Space space, const Communicator& ranks, std::int64_t count,
                   const NeedOf& need_of, const std::string& what, const std::string& unit) {
  try {
    require(space, ranks, need_of(count), what + std::to_string(count) + unit);
  } catch (const std::length_error& error) {
    const double available =
        available_bytes(ranks.size() == 1 ? space : Space::openmp) / ranks.size_on_machine();
    std::int64_t fits = 0;
    while (count - fits > 1) {
      const std::int64_t middle = std::midpoint(fits, count);
      const Need need = need_of(middle);
      (need.bytes <= available && need.entries <= GridShape::most_entries ? fits : count) = middle;
    }
    throw std::length_error(error.what() + ("; at most " + std::to_string(fits)) + unit + " fit");
  }
}

}  // namespace

double require_gp_memory(Space space, const Communicator& ranks, const GpSizes& sizes,
                         const GpSampling& sampling) {
  const auto of_data = [&](std::int64_t rows) {
    return data_need(space, ranks.size(), {rows, sizes.inputs, sizes.slots});
  };
  const auto of_all = [&](std::int64_t points) {
    Need need = sample_need(ranks.size(), sizes.rows, points, sampling.count);
    need.bytes += of_data(sizes.rows).bytes;
    return need;
  };
  require_count(space, ranks, sizes.rows, of_data, "an exact Gaussian process on ", " rows");
  require_count(space, ranks, sampling.points, of_all, "sampling jointly at ", " points");
  return of_all(sampling.points).bytes;
}

void require_sample_memory(Space space, const Communicator& ranks, std::int64_t rows,
                           const GpSampling& sampling) {
  require(space, ranks, sample_need(ranks.size(), rows, sampling.points, sampling.count),
          "sampling jointly at " + std::to_string(sampling.points) + " points");
}

}  // namespace sheaf::detail
