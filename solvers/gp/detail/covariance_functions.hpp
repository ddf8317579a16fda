#pragma once

// The kernel and its derivatives, for several pairs of points at once, which share the cost
// of interpreting the kernel.

#include <numbers>

#include "sheaf/kernels/dense/detail/dense_block.hpp"
#include "sheaf/kernels/detail/lanes.hpp"
#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/detail/matern.hpp"

namespace sheaf::detail {

struct KernelArrays {
  const KernelStep* steps;
  const KernelAxis* axes;
  const double* tables;
  int count;
};

/// `Pairs` has a number of `lanes`, and visit(input, body) calls body(lane, x, y) for each.
template <class Pairs>
class KernelOn {
 public:
  static constexpr int lanes = Pairs::lanes;
  using Values = double[lanes];

  KOKKOS_FORCEINLINE_FUNCTION KernelOn(const KernelArrays& kernel, const Pairs& pairs)
      : kernel_(kernel), pairs_(pairs) {}

  /// The kernel; or, if `term` is one of its steps, its derivative by that term's value.
  KOKKOS_FORCEINLINE_FUNCTION void evaluate(Values& total, int term = -1) const {
    Values stack[KernelStep::deepest];
    int depth = 0;
    each([&](int l) { total[l] = 1; });
    for (int i = 0; i < kernel_.count; ++i) {
      const KernelStep step = kernel_.steps[i];
      if (step.kind != Kind::close && step.sum_begin <= term && term < step.sum_end &&
          (term < i || term >= step.end)) {
        i = step.end - 1;  // it is only added to the term
        continue;
      }
      if (step.kind == Kind::open) {
        const double neutral = step.type == Type::sum ? 0 : 1;
        each([&](int l) {
          stack[depth][l] = total[l];
          total[l] = neutral;
        });
        ++depth;
        continue;
      }
      Values value;
      if (step.kind == Kind::close) {
        --depth;
        each([&](int l) {
          value[l] = total[l];
          total[l] = stack[depth][l];
        });
      } else if (i == term) {
        each([&](int l) { value[l] = 1; });
      } else {
        Values distance;
        Values unused;
        measure(step, distance);
        shape(step, distance, value, unused);
      }
      if (step.sum_end > 0) {
        each([&](int l) { total[l] += step.variance * value[l]; });
      } else {
        each([&](int l) { total[l] *= step.variance * value[l]; });
      }
    }
  }

  /// Calls take(slot, values) once with the derivatives by each parameter's logarithm.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void differentiate(const Take& take) const {
    for (int f = 0; f < kernel_.count; ++f) {
      const KernelStep term = kernel_.steps[f];
      if (term.kind != Kind::term) continue;
      Values others;
      Values distance;
      Values value;
      Values slope;
      evaluate(others, f);
      measure(term, distance);
      shape(term, distance, value, slope);
      each([&](int l) {
        value[l] *= others[l];
        slope[l] *= others[l];
      });
      if (term.variance_slot >= 0) take(term.variance_slot, value);
      if (term.shape_slot >= 0) {
        by_shape(term, distance, slope, value);
        take(term.shape_slot, value);
      }
      by_axes(
          term, value, take, [](const KernelAxis& axis) { return axis.length_slot; },
          [&](const KernelAxis& axis) {
            separations(term.type, axis,
                        [&](int l, double part) { value[l] += slope[l] * part * axis.weight; });
          });
      if (term.type != Type::periodic) continue;
      by_axes(
          term, value, take, [](const KernelAxis& axis) { return axis.period_slot; },
          [&](const KernelAxis& axis) {
            cycles(axis, [&](int l, double turns) {
              const double sine = Kokkos::sin(2 * pi * (turns - Kokkos::nearbyint(turns)));
              value[l] += slope[l] * turns * sine * (axis.weight * pi / 2);
            });
          });
    }
  }

 private:
  using Type = GpKernel::Type;
  using Kind = KernelStep::Kind;
  static constexpr double pi = std::numbers::pi;

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each(const Body& body) {
    for_lanes<lanes>(body);
  }

  /// Axes that share a slot stand together, and `add` sums their parts in `values`.
  template <class Take, class SlotOf, class Add>
  KOKKOS_FORCEINLINE_FUNCTION void by_axes(const KernelStep& term, Values& values, const Take& take,
                                           const SlotOf& slot_of, const Add& add) const {
    for (int a = term.first_axis; a < term.end_axis;) {
      const int slot = slot_of(kernel_.axes[a]);
      if (slot < 0) return;
      each([&](int l) { values[l] = 0; });
      for (; a < term.end_axis && slot_of(kernel_.axes[a]) == slot; ++a)
        add(KernelAxis(kernel_.axes[a]));
      take(slot, values);
    }
  }

  /// Turns a term's value into its derivative by the logarithm of alpha or nu.
  KOKKOS_FORCEINLINE_FUNCTION void by_shape(const KernelStep& term, const Values& s,
                                            const Values& slope, Values& value) const {
    if (term.type == Type::matern) {
      each([&](int l) { value[l] *= -tabulated(term, 2, s[l]); });
      return;
    }
    each([&](int l) {
      value[l] *= -term.shape * Kokkos::log1p(s[l] / (2 * term.shape));
      value[l] += slope[l] * s[l] / 2;
    });
  }

  /// One of a MaternTable's functions. The piece is the exponent of s and its next bits.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double tabulated(const KernelStep& term, int function,
                                                             double s) const {
    using Table = MaternTable;
    constexpr std::int64_t before = ((1023 + Table::first_octave) << Table::piece_bits) - 1;
    constexpr std::uint64_t one = std::uint64_t{1023} << 52U;
    const auto bits = Kokkos::bit_cast<std::uint64_t>(s);
    const auto piece = static_cast<std::int64_t>(bits >> (52 - Table::piece_bits)) - before;
    const std::int64_t within = piece < 0 ? 0 : (piece < Table::pieces ? piece : Table::pieces - 1);
    const double t =
        2 * Kokkos::bit_cast<double>(one | bits << (12 + Table::piece_bits) >> 12U) - 3;
    const double* c =
        kernel_.tables + term.table + (within * Table::functions + function) * Table::terms;
    double sum = c[0];
    for (int k = 1; k < Table::terms; ++k) sum = sum * t + c[k];
    return sum;
  }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void cycles(const KernelAxis& axis, const Body& body) const {
    pairs_.visit(axis.input, [&](int l, double x, double y) { body(l, (x - y) / axis.period); });
  }

  /// Calls body(lane, part) with an axis's part of the squared distance, before its weight.
  /// Differences come first, so that large coordinates lose no digits.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void separations(Type type, const KernelAxis& axis,
                                               const Body& body) const {
    if (type == Type::linear) {
      pairs_.visit(axis.input, [&](int l, double x, double y) { body(l, x * y); });
    } else if (axis.category) {
      pairs_.visit(axis.input, [&](int l, double x, double y) { body(l, x == y ? 0.0 : 1.0); });
    } else if (type == Type::periodic) {
      cycles(axis, [&](int l, double turns) {
        const double sine = Kokkos::sin(pi * (turns - Kokkos::nearbyint(turns)));
        body(l, sine * sine);
      });
    } else {
      pairs_.visit(axis.input, [&](int l, double x, double y) { body(l, (x - y) * (x - y)); });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void measure(const KernelStep& term, Values& distance) const {
    each([&](int l) { distance[l] = 0; });
    for (int a = term.first_axis; a < term.end_axis; ++a) {
      const KernelAxis axis = kernel_.axes[a];
      separations(term.type, axis, [&](int l, double part) { distance[l] += axis.weight * part; });
    }
  }

  /// The term at variance 1. Its derivative by a log length is `slope` times that axis's share
  /// of the squared distance s.
  KOKKOS_FORCEINLINE_FUNCTION void shape(const KernelStep& term, const Values& s, Values& value,
                                         Values& slope) const {
    const Type type = term.type;
    if (type == Type::squared_exponential || type == Type::periodic) {
      const double rate = type == Type::periodic ? 2 : 0.5;
      each([&](int l) {
        value[l] = exp_minus(rate * s[l]);
        slope[l] = 2 * rate * value[l];
      });
    } else if (type == Type::matern12) {
      // Loops of their own let the roots overlap, which a long chain after each would not.
      each([&](int l) { slope[l] = Kokkos::sqrt(s[l]); });
      each([&](int l) { value[l] = exp_minus(slope[l]); });
      each([&](int l) { slope[l] = value[l] / (slope[l] + 1e-200); });  // at 0, all shares are 0
    } else if (type == Type::matern32 || type == Type::matern52) {
      const double order = type == Type::matern32 ? 3 : 5;
      const double square = type == Type::matern32 ? 0 : 1.0 / 3;
      const double level = type == Type::matern32 ? 3 : 5.0 / 3;
      each([&](int l) { slope[l] = Kokkos::sqrt(order * Kokkos::min(s[l], 1e300)); });
      each([&](int l) { value[l] = exp_minus(slope[l]); });
      each([&](int l) {
        const double u = slope[l];
        slope[l] = (level + 5 * square * u) * value[l];
        value[l] *= 1 + u + square * u * u;
      });
    } else if (type == Type::matern) {
      each([&](int l) { value[l] = tabulated(term, 0, s[l]); });
      each([&](int l) { slope[l] = tabulated(term, 1, s[l]); });
      each([&](int l) {
        value[l] = exp_minus(value[l]);
        slope[l] *= value[l] / (s[l] + 1e-200);
      });
    } else if (type == Type::rational_quadratic) {
      each([&](int l) { value[l] = Kokkos::log1p(s[l] / (2 * term.shape)); });
      each([&](int l) {
        value[l] = exp_minus(term.shape * value[l]);
        slope[l] = value[l] / (1 + s[l] / (2 * term.shape));
      });
    } else {
      const double level = type == Type::constant ? 1 : 0;
      each([&](int l) {
        value[l] = level + s[l];
        slope[l] = -2;
      });
    }
  }

  KernelArrays kernel_;
  Pairs pairs_;
};

/// One point with several consecutive ones.
template <int Lanes>
struct PointRun {
  static constexpr int lanes = Lanes;

  const double* one;
  std::int64_t one_stride;
  const double* many;
  std::int64_t many_stride;

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void visit(int input, const Body& body) const {
    const double x = one[input * one_stride];
    const double* y = many + input * many_stride;
    for_lanes<Lanes>([&](int l) { body(l, x, y[l]); });
  }
};

template <int Lanes>
struct PointPairs : KernelOn<PointRun<Lanes>> {
  /// Row `one` of `ones`, with rows `first` onwards of `many`, which is padded to whole lanes.
  KOKKOS_FORCEINLINE_FUNCTION PointPairs(const KernelArrays& kernel, const DenseBlock& ones,
                                         std::int64_t one, const DenseBlock& many,
                                         std::int64_t first)
      : KernelOn<PointRun<Lanes>>(kernel,
                                  {&ones(one, 0), ones.stride, &many(first, 0), many.stride}) {}
};

}  // namespace sheaf::detail
