#pragma once

// Python's arrays as the library's, and the library's vectors as NumPy's. Neither is copied.

#include <nanobind/ndarray.h>

#include "call.hpp"
#include "sheaf/solvers/array.hpp"

namespace sheaf::python {

template <class T>
using Given = nb::ndarray<T>;
template <class T>
using HostRows = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

/// It lasts as long as `given`.
template <class T, class... Traits>
Array<T> as_array(const nb::ndarray<T, Traits...>& given) {
  if (given.ndim() != 1 && given.ndim() != 2)
    throw std::invalid_argument("an array must have one dimension or two");
  const int device = given.device_type();
  const bool on_host = device == nb::device::cpu::value || device == nb::device::cuda_host::value;
  if (!on_host && given.device_id() != 0) {
    throw std::invalid_argument(
        "sheaf runs on the first visible GPU, but an array is on another; set "
        "CUDA_VISIBLE_DEVICES");
  }
  const auto rows = static_cast<std::int64_t>(given.shape(0));
  const bool flat = given.ndim() == 1;
  return {given.data(),
          {rows, flat ? 1 : static_cast<std::int64_t>(given.shape(1))},
          {given.stride(0), flat ? rows : given.stride(1)},
          on_host ? Memory::host : Memory::device};
}

/// With no shape, one dimension.
template <class T>
nb::object to_numpy(std::vector<T> values, std::vector<std::size_t> shape = {},
                    const std::int64_t* strides = nullptr) {
  if (shape.empty()) shape = {values.size()};
  values.reserve(1);  // an empty array needs an address too
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept,
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return nb::ndarray<nb::numpy, T>(kept->data(), shape.size(), shape.data(), owner, strides).cast();
}

}  // namespace sheaf::python
