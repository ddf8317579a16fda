#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sheaf::detail {

/// The position of each vertex in the reverse Cuthill-McKee order, for a graph in compressed rows.
std::vector<int> reverse_cuthill_mckee(std::span<const int> offsets, std::span<const int> columns);

/// The unknowns in the level of a breadth-first search that a node typically lies in, where `block`
/// consecutive rows are a node. Such a level cuts the graph in two, as a factor's order must.
std::int64_t typical_front(std::span<const int> offsets, std::span<const int> columns, int block);

}  // namespace sheaf::detail
