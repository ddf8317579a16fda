#include "sheaf/solvers/gp/detail/tiles.hpp"

#include <algorithm>

#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/solvers/gp/detail/covariance_passes.hpp"

namespace sheaf::detail {
namespace {

void copy_entries(const DenseBlock& from, const DenseBlock& to) {
#pragma omp parallel for
  for (std::int64_t j = 0; j < from.columns; ++j) std::copy_n(&from(0, j), from.rows, &to(0, j));
}

/// An array in the space's memory, and its twin on the host: the array itself, if the host has it.
template <class Exec>
class Mirrored {
 public:
  Mirrored(const Exec& exec, const std::string& label, std::int64_t size)
      : exec_(exec),
        own_(allocate<double>(exec, label, size)),
        twin_(Kokkos::create_mirror_view(Kokkos::WithoutInitializing, own_)) {}

  [[nodiscard]] DenseBlock in_space(std::int64_t rows, std::int64_t columns) const {
    return {own_.data(), rows, columns, rows};
  }
  [[nodiscard]] DenseBlock on_host(std::int64_t rows, std::int64_t columns) const {
    return {twin_.data(), rows, columns, rows};
  }

  /// Leave the twin alone until the next fence.
  void send(std::int64_t count) const {
    Kokkos::deep_copy(exec_, Vector<Exec>(own_.data(), count), Vector<Host>(twin_.data(), count));
  }
  /// Fences.
  void fetch(std::int64_t count) const {
    Kokkos::deep_copy(exec_, Vector<Host>(twin_.data(), count), Vector<Exec>(own_.data(), count));
    exec_.fence();
  }

 private:
  Exec exec_;
  Vector<Exec> own_;
  Vector<Host> twin_;
};

template <class Exec>
class Tiles final : public GpTiles {
 public:
  Tiles(const Exec& exec, const GpSizes& sizes)
      : exec_(exec),
        kernel_(exec),
        down_(exec, "sheaf::Gp::points", most_rows * (sizes.inputs + 1)),
        across_(exec, "sheaf::Gp::points", most_columns * (sizes.inputs + 1)),
        tile_(exec, "sheaf::Gp::tile", most_rows * most_columns),
        shares_(allocate<double>(exec, "sheaf::Gp::workspace",
                                 std::int64_t{is_host<Exec> ? 1024 : 16384} * sizes.slots)),
        sums_(exec, "sheaf::Gp::results", sizes.slots) {}

  void set_kernel(const FlatKernel& kernel) override {
    kernel_.set(kernel);
    exec_.fence();
  }

  void fill(const Panel& panel, const GpPoints& down, const GpPoints& across) override {
    const DenseBlock columns = stage(across_, across, panel.columns, {});
    for (std::int64_t first = 0; first < panel.entries.rows; first += most_rows) {
      const DenseBlock part = part_of(panel, first);
      const DenseBlock rows = stage(down_, down, panel.rows.subspan(first, part.rows), {});
      fill_covariance(exec_, items(rows, columns, part, panel.lower && first == 0));
      tile_.fetch(part.rows * part.columns);
      copy_entries(tile_.on_host(part.rows, part.columns), part);
    }
  }

  void contract(const Panel& panel, const GpPoints& points, std::span<const double> alpha,
                std::span<double> log_gradient) override {
    const std::int64_t slots = std::ssize(log_gradient);
    const DenseBlock columns = stage(across_, points, panel.columns, alpha);
    for (std::int64_t first = 0; first < panel.entries.rows; first += most_rows) {
      const DenseBlock part = part_of(panel, first);
      const DenseBlock rows = stage(down_, points, panel.rows.subspan(first, part.rows), alpha);
      copy_entries(part, tile_.on_host(part.rows, part.columns));
      tile_.send(part.rows * part.columns);
      contract_gradient(exec_, items(rows, columns, part, panel.lower && first == 0),
                        last_column(rows), last_column(columns), shares_, slots,
                        sums_.in_space(slots, 1).data);
      sums_.fetch(slots);
      for (std::int64_t k = 0; k < slots; ++k) log_gradient[k] += sums_.on_host(slots, 1)(k, 0);
    }
  }

  [[nodiscard]] std::vector<double> normals(std::int64_t rows, int count,
                                            std::uint64_t seed) const override {
    std::vector<double> all(rows * count);
    for (std::int64_t k = 0; k < std::ssize(all); ++k)
      all[k] = keyed_normal(seed, k % rows, k / rows);
    return all;
  }

  [[nodiscard]] std::vector<double> variances(const GpPoints& points,
                                              std::span<const std::int64_t> which) override {
    std::vector<double> all(which.size());
    for (std::int64_t first = 0; first < std::ssize(which); first += most_rows) {
      const std::int64_t count = std::min(most_rows, std::ssize(which) - first);
      const DenseBlock some = stage(down_, points, which.subspan(first, count), {});
      Kokkos::parallel_for("sheaf::Gp::prior", Range<Exec>(exec_, 0, count),
                           PriorVariance{kernel_.arrays(), some, tile_.in_space(count, 1).data});
      tile_.fetch(count);
      std::copy_n(tile_.on_host(count, 1).data, count, all.begin() + first);
    }
    return all;
  }

 private:
  static constexpr std::int64_t most_columns = CyclicAxis::block;
  static_assert(most_rows % point_padding == 0 && most_columns % point_padding == 0);

  static DenseBlock part_of(const Panel& panel, std::int64_t first) {
    const HostMatrix& all = panel.entries;
    return {all.data + first, std::min(most_rows, all.rows - first), all.columns, all.stride};
  }

  static const double* last_column(const DenseBlock& block) {
    return block.data + (block.columns - 1) * block.stride;
  }

  /// Sends some of the points to the space. Their entries of `alpha`, if any, are a last column.
  static DenseBlock stage(const Mirrored<Exec>& to, const GpPoints& points,
                          std::span<const std::int64_t> which, std::span<const double> alpha) {
    const std::int64_t count = std::ssize(which);
    const std::int64_t inputs = std::ssize(points);
    const DenseBlock packed = to.on_host(padded(count), inputs + (alpha.empty() ? 0 : 1));
    for (std::int64_t d = 0; d < packed.columns; ++d) {
      const double* from = d < inputs ? points[d].data() : alpha.data();
      for (std::int64_t i = 0; i < packed.rows; ++i) packed(i, d) = i < count ? from[which[i]] : 0;
    }
    to.send(packed.rows * packed.columns);
    return to.in_space(packed.rows, packed.columns);
  }

  [[nodiscard]] CovarianceItems<Exec> items(const DenseBlock& rows, const DenseBlock& columns,
                                            const DenseBlock& part, bool lower) const {
    return {kernel_.arrays(), rows, columns, tile_.in_space(part.rows, part.columns), lower};
  }

  Exec exec_;
  StoredKernel<Exec> kernel_;
  Mirrored<Exec> down_;
  Mirrored<Exec> across_;
  Mirrored<Exec> tile_;
  Vector<Exec> shares_;
  Mirrored<Exec> sums_;
};

}  // namespace

template <class Exec>
std::unique_ptr<GpTiles> make_gp_tiles_on(const Exec& exec, const GpSizes& sizes) {
  return std::make_unique<Tiles<Exec>>(exec, sizes);
}

template std::unique_ptr<GpTiles> make_gp_tiles_on(const Instance&, const GpSizes&);

}  // namespace sheaf::detail
