#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "sheaf/kernels/detail/space.hpp"
#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/kernels/views.hpp"

namespace sheaf::detail {

/// An uninitialised Vector, or with two extents a MultiVector.
template <class T, class Exec, class... Extents>
auto allocate(const Exec& exec, const std::string& label, Extents... extents) {
  using View = std::conditional_t<sizeof...(Extents) == 1, Vector<Exec, T>, MultiVector<Exec, T>>;
  View view(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label),
            static_cast<std::size_t>(extents)...);
  if constexpr (is_host<Exec>) prefer_huge_pages(view.data(), view.span() * sizeof(T));
  return view;
}

template <class T>
struct Fill {
  T* data;
  T value;
  KOKKOS_FUNCTION void operator()(std::int64_t i) const { data[i] = value; }
};

template <class Index>
struct FetchAt {
  const double* values;
  const Index* positions;
  double* fetched;
  KOKKOS_FUNCTION void operator()(std::int64_t i) const { fetched[i] = values[positions[i]]; }
};

/// Sets a whole View, in parallel, so that its pages lie near the threads that use them.
template <class Exec, class View>
void fill(const Exec& exec, const View& view, typename View::value_type value) {
  Kokkos::parallel_for("sheaf::fill", Range<Exec>(exec, 0, view.span()),
                       Fill<typename View::value_type>{view.data(), value});
}

template <class T, class Exec, class... Extents>
auto zeros(const Exec& exec, const std::string& label, Extents... extents) {
  auto view = allocate<T>(exec, label, extents...);
  fill(exec, view, T{});
  return view;
}

template <class T>
Vector<Host, T> as_view(std::span<T> data) {
  return Vector<Host, T>(data.data(), data.size());
}

/// A copy of host data that Exec can read and that outlives the original.
template <class Exec, class T>
Vector<Exec, T> upload(const Exec& exec, const std::string& label, std::span<const T> data) {
  auto view = allocate<T>(exec, label, data.size());
  Kokkos::deep_copy(exec, view, as_view(data));
  exec.fence();
  return view;
}

template <class Exec, class T>
Vector<Exec, T> upload(const Exec& exec, const std::string& label, const std::vector<T>& data) {
  return upload(exec, label, std::span<const T>(data));
}

/// Host data as Exec can read it: the data itself on the host, a copy elsewhere.
template <class Exec, class T>
Vector<Exec, const T> borrow(const Exec& exec, const std::string& label, std::span<const T> data) {
  if constexpr (is_host<Exec>) {
    return as_view(data);
  } else {
    return upload(exec, label, data);
  }
}

/// The elements of a contiguous View, on the host. Fences exec.
template <class Exec, class View>
std::vector<typename View::non_const_value_type> download(const Exec& exec, const View& view) {
  using T = typename View::non_const_value_type;
  std::vector<T> data;
  resize_on_threads(data, view.span());
  Kokkos::deep_copy(exec, as_view(std::span<T>(data)),
                    Vector<Exec, const T>(view.data(), view.span()));
  exec.fence();
  return data;
}

}  // namespace sheaf::detail
