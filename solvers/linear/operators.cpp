#include "sheaf/kernels/band/detail/band_product.hpp"
#include "sheaf/kernels/band/detail/single_band.hpp"
#include "sheaf/kernels/ranks/detail/halo.hpp"
#include "sheaf/kernels/sparse/detail/block_product.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/kernels/sparse/detail/csr_product.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/coupling.hpp"

namespace sheaf {
namespace detail {

/// y = |A| |x|, or with `adds` y += that.
template <class Matrix>
struct Magnitudes {
  Matrix a;
  Columns<double> x;
  Columns<double> y;
  bool adds;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    for (int c = 0; c < x.count; ++c) {
      const double* in = x[c];
      double sum = adds ? y[c][i] : 0;
      a.for_each_in_row(i,
                        [&](std::int64_t j, double value) { sum += Kokkos::abs(value * in[j]); });
      y[c][i] = sum;
    }
  }
};

template <class Exec, class Matrix>
void multiply_magnitudes(const Exec& exec, const Matrix& a, Columns<double> x, Columns<double> y,
                         bool adds = false) {
  Kokkos::parallel_for("sheaf::Operator::magnitudes", Range<Exec>(exec, 0, a.rows()),
                       Magnitudes<Matrix>{a, x, y, adds});
}

/// A band's |A| |x| by tiles of rows, which read it along its diagonals.
template <class Exec>
struct BandMagnitudes {
  BandMatrix<Exec> a;
  Columns<double> x;
  Columns<double> y;
  std::int64_t tile_rows;

  KOKKOS_FUNCTION void operator()(std::int64_t tile) const {
    const std::int64_t begin = tile * tile_rows;
    const std::int64_t end = Kokkos::min(begin + tile_rows, a.rows());
    for (int c = 0; c < x.count; ++c) {
      const double* KOKKOS_RESTRICT in = x[c];
      double* KOKKOS_RESTRICT out = y[c];
      for (std::int64_t i = begin; i < end; ++i) out[i] = 0;
      for (int d = 0; d < a.diagonals(); ++d) {
        const double* values = &a(0, d);
        const std::int64_t k = a.offset(d);
        const std::int64_t last = Kokkos::min(end, a.rows() - k);
        for (std::int64_t i = Kokkos::max(begin, -k); i < last; ++i)
          out[i] += Kokkos::abs(values[i] * in[i + k]);
        if (a.layout() == BandLayout::full || k == 0) continue;
        for (std::int64_t i = Kokkos::max(begin, k); i < end; ++i)
          out[i] += Kokkos::abs(values[i - k] * in[i - k]);
      }
    }
  }
};

/// The products of a copy in single precision. The rest is the exact operator's.
template <class Exec>
class RoundedOperator final : public BuiltInOperator<Exec> {
 public:
  RoundedOperator(const Exec& exec, const BuiltInOperator<Exec>& exact, const BandMatrix<Exec>& a)
      : exact_(exact), band_(std::in_place, exec, a) {}

  RoundedOperator(const Exec& exec, const BuiltInOperator<Exec>& exact, const CsrMatrix<Exec>& a)
      : exact_(exact),
        rows_{{a.row_offsets, a.columns, static_cast<int>(a.rows())},
              allocate<float>(exec, "sheaf::CsrMatrix::single", a.values.size())} {
    Kokkos::deep_copy(exec, rows_.values, a.values);
  }

  [[nodiscard]] std::int64_t rows() const override { return exact_.rows(); }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    PartialSums unwanted;
    apply_and_dot(exec, x, y, unwanted);
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    if (band_) return band_product(exec, *band_, x, y, dots);
    for (int c = 0; c < x.extent_int(1); ++c)
      block_product(exec, rows_, Columns<double>(x)[c], Columns<double>(y)[c], {});
    if (dots.data != nullptr) partial_dot(exec, rows(), x, y, dots);
  }

  void apply_magnitudes(const Exec& exec, Columns<double> x, Columns<double> y) const override {
    exact_.apply_magnitudes(exec, x, y);
  }

  [[nodiscard]] Vector<Exec> diagonal(const Exec& exec) const override {
    return exact_.diagonal(exec);
  }

  [[nodiscard]] std::unique_ptr<BuiltInOperator<Exec>> rounded(const Exec& exec,
                                                               bool symmetric) const override {
    return exact_.rounded(exec, symmetric);
  }

 private:
  const BuiltInOperator<Exec>& exact_;
  std::optional<SingleBand<Exec>> band_;
  CompactMatrix<Exec> rows_;
};

template <class Exec>
class BandOperator final : public BuiltInOperator<Exec> {
 public:
  explicit BandOperator(const BandMatrix<Exec>& a) : a_(a) {}

  [[nodiscard]] std::int64_t rows() const override { return a_.rows(); }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    PartialSums unwanted;
    band_product(exec, a_, x, y, unwanted);
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    band_product(exec, a_, x, y, dots);
  }

  void apply_magnitudes(const Exec& exec, Columns<double> x, Columns<double> y) const override {
    if constexpr (is_host<Exec>) {
      constexpr std::int64_t tile_rows = 1024;
      Kokkos::parallel_for("sheaf::Operator::magnitudes",
                           Range<Exec>(exec, 0, ceil_div(a_.rows(), tile_rows)),
                           BandMagnitudes<Exec>{a_, x, y, tile_rows});
    } else {
      multiply_magnitudes(exec, a_, x, y);
    }
  }

  [[nodiscard]] Vector<Exec> diagonal(const Exec& exec) const override {
    return diagonal_of(exec, a_);
  }

  [[nodiscard]] std::unique_ptr<BuiltInOperator<Exec>> rounded(const Exec& exec,
                                                               bool symmetric) const override {
    return symmetric ? std::make_unique<RoundedOperator<Exec>>(exec, *this, a_)
                     : std::make_unique<RoundedOperator<Exec>>(exec, *this, to_csr(exec, a_));
  }

 private:
  BandMatrix<Exec> a_;
};

template <class Exec>
class CsrOperator final : public BuiltInOperator<Exec> {
 public:
  explicit CsrOperator(const CsrMatrix<Exec>& a, std::int64_t ghosts = 0)
      : a_(a), product_(a, ghosts) {}

  [[nodiscard]] std::int64_t rows() const override { return a_.rows(); }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    product_.apply(exec, x, y);
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    product_.apply_and_dot(exec, x, y, dots);
  }

  void apply_magnitudes(const Exec& exec, Columns<double> x, Columns<double> y) const override {
    multiply_magnitudes(exec, a_, x, y);
  }

  [[nodiscard]] Vector<Exec> diagonal(const Exec& exec) const override {
    return diagonal_of(exec, a_);
  }

  [[nodiscard]] std::unique_ptr<BuiltInOperator<Exec>> rounded(const Exec& exec,
                                                               bool /*symmetric*/) const override {
    return std::make_unique<RoundedOperator<Exec>>(exec, *this, a_);
  }

 private:
  CsrMatrix<Exec> a_;
  CsrProduct<Exec> product_;
};

/// Adds the ghosts' share to the rows that have one, and to the dot products.
template <class Exec>
struct AddCoupled {
  std::int64_t count;
  const int* rows;
  CsrMatrix<Exec> coupled;
  Columns<const double> x;
  Columns<double> y;
  PartialSums dots;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    for (int c = 0; c < x.count; ++c) {
      const SumPair added = part.sum_rows(count, [&](std::int64_t r, double& dot, double&) {
        const int i = rows[r];
        double sum = 0;
        for (int k = coupled.row_offsets(i); k < coupled.row_offsets(i + 1); ++k)
          sum += coupled.values(k) * x[c][coupled.columns(k)];
        y[c][i] += sum;
        dot += x[c][i] * sum;
      });
      if (dots.data != nullptr && part.leads()) dots(part.index, c) += added.first;
    }
  }
};

template <class Exec>
Vector<Exec, int> occupied_rows(const Exec& exec, const CsrMatrix<Exec>& a) {
  const Range<Exec> all(exec, 0, a.rows());
  const auto places = allocate<int>(exec, "sheaf::Coupling::places", a.rows() + 1);
  Kokkos::parallel_for(
      "sheaf::Coupling::mark_rows", all, KOKKOS_LAMBDA(std::int64_t i) {
        places(i) = a.row_offsets(i) < a.row_offsets(i + 1) ? 1 : 0;
      });
  const auto rows = allocate<int>(exec, "sheaf::Coupling::rows", counts_to_offsets(exec, places));
  Kokkos::parallel_for(
      "sheaf::Coupling::list_rows", all, KOKKOS_LAMBDA(std::int64_t i) {
        if (places(i) < places(i + 1)) rows(places(i)) = static_cast<int>(i);
      });
  return rows;
}

template <class Exec>
class CoupledOperator final : public BuiltInOperator<Exec> {
 public:
  CoupledOperator(const Exec& exec, std::unique_ptr<BuiltInOperator<Exec>> own,
                  const Coupling<Exec>& coupling)
      : own_(std::move(own)),
        comm_(coupling.nodes.communicator()),
        ghosts_(coupling.nodes.count() * coupling.width),
        entries_(coupling.entries),
        rows_(occupied_rows(exec, entries_)),
        halo_(exec, coupling.nodes, coupling.width) {}

  [[nodiscard]] std::int64_t rows() const override { return own_->rows(); }
  [[nodiscard]] std::int64_t ghosts() const override { return ghosts_; }
  [[nodiscard]] Communicator communicator() const override { return comm_; }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    halo_.start(exec, x);
    own_->apply(exec, x, y);
    finish(exec, x, y, {nullptr, 0, max_parts(exec)});
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    halo_.start(exec, x);
    own_->apply_and_dot(exec, x, y, dots);
    finish(exec, x, y, dots);
  }

  void apply_magnitudes(const Exec& exec, Columns<double> x, Columns<double> y) const override {
    own_->apply_magnitudes(exec, x, y);
    multiply_magnitudes(exec, entries_, x, y, true);
  }

  [[nodiscard]] Vector<Exec> diagonal(const Exec& exec) const override {
    return own_->diagonal(exec);
  }

  [[nodiscard]] std::unique_ptr<BuiltInOperator<Exec>> rounded(const Exec& exec,
                                                               bool symmetric) const override {
    auto copy = std::make_unique<CoupledOperator>(*this);
    copy->own_ = own_->rounded(exec, symmetric);
    return copy;
  }

 private:
  void finish(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
              const PartialSums& dots) const {
    static const std::string label = "sheaf::Coupling::product";
    halo_.finish(exec, x);
    const auto count = static_cast<std::int64_t>(rows_.size());
    launch_parts(label, exec, std::min(dots.parts, count_parts(exec, count, 8)),
                 AddCoupled<Exec>{count, rows_.data(), entries_, x, y, dots});
  }

  std::shared_ptr<BuiltInOperator<Exec>> own_;
  Communicator comm_;
  std::int64_t ghosts_;
  CsrMatrix<Exec> entries_;
  Vector<Exec, int> rows_;
  Halo<Exec> halo_;
};

template <class Exec, class Matrix>
std::shared_ptr<Operator<Exec>> make_operator(const Exec& exec, const Matrix& own,
                                              const Coupling<Exec>& coupling) {
  std::unique_ptr<BuiltInOperator<Exec>> block;
  if constexpr (std::is_same_v<Matrix, CsrMatrix<Exec>>) {
    block = std::make_unique<CsrOperator<Exec>>(own, coupling.nodes.count() * coupling.width);
  } else {
    block = std::make_unique<BandOperator<Exec>>(own);
  }
  if (coupling.nodes.alone()) return block;
  return std::make_shared<CoupledOperator<Exec>>(exec, std::move(block), coupling);
}

template <class Exec>
Vector<Exec> row_sums_of(const Exec& exec, const BuiltInOperator<Exec>& a) {
  const auto ones = allocate<double>(exec, "sheaf::Operator::ones", a.rows() + a.ghosts(), 1);
  const auto sums = allocate<double>(exec, "sheaf::Operator::row_sums", a.rows());
  fill(exec, ones, 1);
  a.apply_magnitudes(exec, ones, MultiVector<Exec>(sums.data(), sums.size(), 1));
  exec.fence();
  return sums;
}

template Vector<Instance> row_sums_of(const Instance&, const BuiltInOperator<Instance>&);
template std::shared_ptr<Operator<Instance>> make_operator(const Instance&,
                                                           const BandMatrix<Instance>&,
                                                           const Coupling<Instance>&);
template std::shared_ptr<Operator<Instance>> make_operator(const Instance&,
                                                           const CsrMatrix<Instance>&,
                                                           const Coupling<Instance>&);

}  // namespace detail

template <class Exec>
std::shared_ptr<Operator<Exec>> make_operator(const BandMatrix<Exec>& a) {
  return std::make_shared<detail::BandOperator<Exec>>(a);
}

template <class Exec>
std::shared_ptr<Operator<Exec>> make_operator(const CsrMatrix<Exec>& a) {
  return std::make_shared<detail::CsrOperator<Exec>>(a);
}

using detail::Instance;
template std::shared_ptr<Operator<Instance>> make_operator(const BandMatrix<Instance>&);
template std::shared_ptr<Operator<Instance>> make_operator(const CsrMatrix<Instance>&);

}  // namespace sheaf
