#pragma once

#include <cstring>
#include <mutex>

#include "sheaf/kernels/detail/allocate.hpp"

namespace sheaf::detail {

/// Large copies to a device. The driver would pass ordinary memory through a pinned buffer on one
/// thread; here all threads fill one half of such a buffer while the other half is sent.
template <class Exec>
class Staging {
 public:
  /// `total` is the bytes that will be sent. The driver is as quick for a small copy.
  Staging(const Exec& exec, std::size_t total) : exec_(exec) {
    if (!is_host<Exec> && total >= 2 * half) buffer_ = lend_buffer();
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    if (buffer_.data() != nullptr) exec_.fence();  // before another fills it
  }

  /// `from` may be changed as soon as this returns.
  template <class T>
  void send(T* to, std::span<const T> from) {
    const auto* source = reinterpret_cast<const char*>(from.data());
    const Vector<Exec, char> target(reinterpret_cast<char*>(to), from.size_bytes());
    if (buffer_.data() == nullptr) {
      Kokkos::deep_copy(exec_, target, as_view(std::span(source, target.size())));
      return exec_.fence();
    }
    for (std::size_t first = 0; first < target.size(); first += half) {
      const Pinned part(buffer_.data() + turn_++ % 2 * half, std::min(half, target.size() - first));
      constexpr std::size_t piece = half / 32;
#pragma omp parallel for
      for (std::size_t at = 0; at < part.size(); at += piece) {
        std::memcpy(part.data() + at, source + first + at, std::min(piece, part.size() - at));
      }
      exec_.fence();  // the other half is sent, and free for the next turn
      Kokkos::deep_copy(exec_, Vector<Exec, char>(target.data() + first, part.size()), part);
    }
  }

 private:
  using Pinned = Kokkos::View<char*, Kokkos::LayoutLeft, Kokkos::SharedHostPinnedSpace>;
  static constexpr std::size_t half = std::size_t{4} << 20;

  /// Pinning takes longer than most copies, so one buffer is kept until Kokkos ends.
  static Pinned lend_buffer() {
    const auto pin = [] {
      return Pinned(Kokkos::view_alloc(Kokkos::WithoutInitializing, "sheaf::Staging"), 2 * half);
    };
    static std::mutex mutex;
    static Pinned kept;
    const std::scoped_lock lock(mutex);
    if (kept.data() == nullptr) {
      kept = pin();
      Kokkos::push_finalize_hook([] { kept = {}; });
    }
    return kept.use_count() == 1 ? kept : pin();
  }

  Exec exec_;
  Pinned buffer_;
  std::size_t turn_ = 0;
};

/// As `borrow`, for an array that may be large.
template <class Exec, class T>
Vector<Exec, const T> borrow_staged(const Exec& exec, const std::string& label,
                                    std::span<const T> data) {
  if constexpr (is_host<Exec>) {
    return as_view(data);
  } else {
    const auto view = allocate<T>(exec, label, data.size());
    Staging<Exec> staging(exec, data.size_bytes());
    staging.send(view.data(), data);
    exec.fence();
    return view;
  }
}

}  // namespace sheaf::detail
