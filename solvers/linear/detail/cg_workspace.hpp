#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/cg_reductions.hpp"
#include "sheaf/solvers/linear/detail/norms.hpp"

namespace sheaf::detail {

template <class Exec>
static void copy_x_to_p(const Exec& exec, const CgVectors& v) {
  Kokkos::parallel_for(
      "sheaf::Cg::copy", Range<Exec>(exec, 0, v.rows), KOKKOS_LAMBDA(std::int64_t i) {
        for (int c = 0; c < v.x.count; ++c) v.p[c][i] = v.x[c][i];
      });
}

/// CG's vectors and scalars, and the order in which its kernels are launched.
template <class Exec>
class CgWorkspace {
 public:
  CgWorkspace(const Exec& exec, const Operator<Exec>& a, const Preconditioner<Exec>* m, int columns)
      : exec_(exec),
        a_(a),
        built_in_(dynamic_cast<const BuiltInOperator<Exec>*>(&a)),
        r_(zeros<double>(exec, "sheaf::Cg::r", a.rows(), columns)),
        p_(zeros<double>(exec, "sheaf::Cg::p", a.rows() + a.ghosts(), columns)),
        q_(zeros<double>(exec, "sheaf::Cg::q", a.rows(), columns)),
        device_(allocate<CgScalars>(exec, "sheaf::Cg::scalars", columns)),
        host_(Kokkos::create_mirror_view(device_)),
        parts_(count_parts(exec, a.rows(), 3 * columns)),
        dots_(exec, a.communicator(), columns, parts_) {
    const auto* own = dynamic_cast<const BuiltInPreconditioner<Exec>*>(m);
    v_ = {a.rows(), {},      r_,
          p_,       q_,      own != nullptr ? own->weights() : nullptr,
          nullptr,  nullptr, device_.data()};
    general_ = v_.weights == nullptr ? m : nullptr;
    replayable_ = Replay<Exec>::records && built_in_ != nullptr &&
                  (m == nullptr || own != nullptr) && a.communicator().size() == 1;
  }

  [[nodiscard]] bool fits(const Exec& exec, int columns) const {
    return exec == exec_ && columns == r_.extent_int(1);
  }

  /// The host's copy: current after iterate(), and sent to the device by the other steps.
  CgScalars& scalars(int column) { return host_(column); }

  [[nodiscard]] const CgVectors& vectors() const { return v_; }

  void attach(const MultiVector<Exec>& x, const double* norm, const double* guard) {
    if (x.data() != v_.x.data || norm != v_.norm || guard != v_.guard) replay_.reset();
    v_.x = x;
    v_.norm = norm;
    v_.guard = guard;
  }

  /// Sets r = b and returns |b|² of each column, scaled.
  std::vector<double> squared_norms(const MultiVector<Exec, const double>& b) {
    fill(exec_, q_, 0);
    return residual_from_q(b);
  }

  /// Sets r = b - A x and returns |r|² of each column, scaled.
  std::vector<double> true_residual(const MultiVector<Exec, const double>& b) {
    copy_x_to_p(exec_, v_);
    a_.apply(exec_, p_, q_);
    return residual_from_q(b);
  }

  /// Starts the recurrence from the true residual, in the columns marked active.
  void restart() {
    for (int c = 0; c < v_.r.count; ++c) {
      host_(c).stepping = host_(c).active;
      host_(c).previous_rho = HUGE_VAL;  // so that beta = 0
    }
    Kokkos::deep_copy(exec_, device_, host_);
    if (general_ == nullptr)
      launch_parts(step_, exec_, parts_, Step<false, true>{v_, dots_.sums, r_});
  }

  /// Makes the iterations take the products of another operator, such as a rounded one.
  void iterate_with(const BuiltInOperator<Exec>* products) {
    if (std::exchange(built_in_, products) == products) return;
    replay_.reset();
    warm_ = false;
  }

  /// Whether p is always the next direction, as it is where CG applies M inside its own kernels.
  [[nodiscard]] bool can_resume() const { return general_ == nullptr; }

  /// A true residual overwrites it.
  void save_direction() {
    if (!can_resume()) return;
    if (saved_.size() == 0)
      saved_ = allocate<double>(exec_, "sheaf::Cg::saved", p_.extent(0), p_.extent(1));
    Kokkos::deep_copy(exec_, saved_, p_);
  }

  /// In place of restart: goes on from the true residual in the saved direction, if that is
  /// downhill.
  [[nodiscard]] bool resume() {
    Kokkos::deep_copy(exec_, p_, saved_);
    const Norms<Exec> norms{exec_, a_.communicator(), v_.rows};
    for (int c = 0; c < v_.r.count; ++c) {
      host_(c).rho = norms.total(Weighted{v_.r[c], v_.p[c]});
      if (host_(c).active && !(host_(c).rho > 0)) return false;
    }
    Kokkos::deep_copy(exec_, device_, host_);
    return true;
  }

  /// Runs one iteration, or unless `singly` more; finished columns sit them out. `done` is how many
  /// ran so far, and `left` a guess at how many the run still needs.
  void iterate(int done, double left, bool singly) {
    // From here on, a product that is wasted after the end costs more than a look from the host.
    constexpr std::int64_t many_rows = 200000;
    if (v_.rows < many_rows) left = HUGE_VAL;
    // The first iteration is never recorded: libraries allocate in it.
    if (singly || !replayable_ || !warm_) {
      launch_iteration();
      warm_ = true;
    } else {
      // A look from the host costs as much as a cheap iteration, so those run in batches. The
      // batches grow with the count, which bounds the share of products wasted after the end.
      const int batch = general_ == nullptr ? 16 : 1;
      if (!replay_) {
        replay_.emplace(exec_, [this, batch] {
          for (int i = 0; i < batch; ++i) launch_iteration();
        });
      }
      const int most = batch * std::clamp(done / (8 * batch), 1, cg_history_length / 16);
      const auto count = static_cast<int>(std::clamp<double>(left, 1, most));
      for (int i = 0; i < count / batch; ++i) replay_->run(exec_);
      for (int i = 0; i < count % batch; ++i) launch_iteration();
    }
    if constexpr (!is_host<Exec>) {
      Kokkos::deep_copy(exec_, host_, device_);
      exec_.fence();
    }
  }

 private:
  std::vector<double> residual_from_q(const MultiVector<Exec, const double>& b) {
    Kokkos::deep_copy(exec_, device_, host_);
    dots_.sums.rr.parts = dots_.sums.rz.parts = parts_;
    launch_parts("sheaf::Cg::true_residual", exec_, parts_, TrueResidual{v_, dots_.sums, b});
    dots_.sum_over_ranks({&CgSums::rr, &CgSums::rz});
    return dots_.squared_residuals();
  }

  void launch_iteration() {
    if (general_ != nullptr) {
      general_->apply(exec_, r_, q_);
      partial_dot(exec_, v_.rows, r_, q_, dots_.sums.rz);
      dots_.sum_over_ranks({&CgSums::rz});
      launch_parts(step_, exec_, parts_, Step<false, true>{v_, dots_.sums, q_});
    }
    if (built_in_ != nullptr) {
      built_in_->apply_and_dot(exec_, p_, q_, dots_.sums.pq);
    } else {
      a_.apply(exec_, p_, q_);
      partial_dot(exec_, v_.rows, p_, q_, dots_.sums.pq);
    }
    dots_.sum_over_ranks({&CgSums::pq});
    dots_.sums.rr.parts = dots_.sums.rz.parts = parts_;
    launch_parts(update_, exec_, parts_, UpdateResidual{v_, dots_.sums});
    dots_.sum_over_ranks({&CgSums::rr, &CgSums::rz});
    if (general_ != nullptr) {
      // The preconditioner waits for the next iteration, which may not come.
      launch_parts(step_, exec_, parts_, Step<true, false>{v_, dots_.sums, q_});
    } else {
      launch_parts(step_, exec_, parts_, Step<true, true>{v_, dots_.sums, r_});
    }
  }

  const std::string update_ = "sheaf::Cg::update_residual";
  const std::string step_ = "sheaf::Cg::step";
  Exec exec_;
  const Operator<Exec>& a_;
  const BuiltInOperator<Exec>* built_in_;
  const Preconditioner<Exec>* general_ = nullptr;  ///< One that CG cannot fuse.
  MultiVector<Exec> r_;
  MultiVector<Exec> p_;
  MultiVector<Exec> q_;
  MultiVector<Exec> saved_;
  Vector<Exec, CgScalars> device_;
  typename Vector<Exec, CgScalars>::host_mirror_type host_;
  int parts_;
  CgReductions<Exec> dots_;
  CgVectors v_{};
  bool replayable_ = false;
  bool warm_ = false;
  std::optional<Replay<Exec>> replay_;
};

}  // namespace sheaf::detail
