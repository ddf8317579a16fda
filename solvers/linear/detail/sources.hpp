#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "sheaf/kernels/band/detail/generators.hpp"
#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/solvers/linear/detail/storage.hpp"
#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf::detail {

/// A MatrixSource as a source of rows on the host.
using HostRows = std::variant<CsrMatrix<Host>, RandomBandRows, StencilRows>;

/// Throws std::invalid_argument if the source is malformed.
HostRows checked_rows(const MatrixSource& source);

/// What a method that needs symmetry would throw.
std::optional<UnsymmetricMatrix> find_asymmetry(const HostRows& rows);

/// `position` maps each row to its place in a new order, or is empty.
Structure structure_of(const CsrMatrix<Host>& a, std::span<const int> position = {});
Structure structure_of(const RandomBandRows& a);
Structure structure_of(const StencilRows& a);

/// Which of size x size blocks hold entries.
std::vector<std::uint8_t> pattern_picture(const HostRows& rows, int size);

}  // namespace sheaf::detail
