#include "sheaf/solvers/linear/detail/partition.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/kernels/sparse/detail/convert.hpp"

namespace sheaf::detail {
namespace {

/// Cuthill and McKee's order, less its sort by degree. Every rank keeps the whole order, and at
/// each level adds the neighbours of the rows that it holds. `last` is the row to start from, and
/// becomes the furthest from it.
std::vector<int> breadth_first(const Communicator& comm, const CsrMatrix<Host>& a, int& last) {
  struct Found {
    int parent;
    int row;
  };
  const auto n = static_cast<int>(a.rows());
  constexpr int unseen = -1;
  constexpr int offered = -2;
  std::vector<int> position(n, unseen);
  std::vector<int> order;
  const auto append = [&](int row) {
    if (position[row] >= 0) return;
    position[row] = static_cast<int>(order.size());
    order.push_back(row);
  };
  append(last);
  std::size_t seeds = 1;
  for (int begin = 0, next_seed = 0; std::ssize(order) < n;) {
    std::vector<Found> found;
    for (; begin < std::ssize(order); ++begin) {
      a.for_each_in_row(order[begin], [&](std::int64_t j, double) {
        if (position[j] != unseen) return;
        position[j] = offered;
        found.push_back({begin, static_cast<int>(j)});
      });
    }
    found = gathered(comm, std::move(found));
    std::stable_sort(found.begin(), found.end(),
                     [](const Found& p, const Found& q) { return p.parent < q.parent; });
    for (const Found& next : found) append(next.row);
    if (seeds == 1) last = order.back();
    if (!found.empty()) continue;
    // Each level costs a message, so many small pieces are started together.
    const std::size_t goal = order.size() + (seeds + 7) / 8;
    while (order.size() < goal && next_seed < n) append(next_seed++);
    seeds = std::min<std::size_t>(2 * seeds, n + 1);
  }
  return position;
}

class Owners {
 public:
  Owners(std::int64_t rows, int ranks) {
    for (int r = 0; r < ranks; ++r) ends_.push_back(share_of(rows, r, ranks).end);
  }
  std::size_t operator()(std::int64_t row) const {
    return std::upper_bound(ends_.begin(), ends_.end(), row) - ends_.begin();
  }

 private:
  std::vector<std::int64_t> ends_;
};

/// The entries, on all ranks, whose row and column different ranks would own.
std::int64_t count_crossings(const Communicator& comm, const CsrMatrix<Host>& a,
                             std::span<const int> position) {
  const Owners owner(a.rows(), comm.size());
  const Share given = share_of(a.rows(), comm);
  const auto place = [&](std::int64_t i) { return position.empty() ? i : position[i]; };
  std::int64_t count = 0;
  for (std::int64_t i = given.begin; i < given.end; ++i) {
    const Share own = share_of(a.rows(), static_cast<int>(owner(place(i))), comm.size());
    a.for_each_in_row(i, [&](std::int64_t j, double) {
      count += place(j) < own.begin || place(j) >= own.end ? 1 : 0;
    });
  }
  return reduced(comm, Reduce::sum, count);
}

CsrMatrix<Host> move_rows(const Communicator& comm, const CsrMatrix<Host>& a,
                          std::span<const int> position) {
  struct Entry {
    int row;
    int column;
    double value;
  };
  const Owners owner(a.rows(), comm.size());
  const Share given = share_of(a.rows(), comm);
  std::vector<std::vector<Entry>> lists(comm.size());
  for (std::int64_t i = given.begin; i < given.end; ++i) {
    std::vector<Entry>& list = lists[owner(position[i])];
    const std::ptrdiff_t first = std::ssize(list);
    a.for_each_in_row(i, [&](std::int64_t j, double value) {
      list.push_back({position[i], position[j], value});
    });
    std::sort(list.begin() + first, list.end(),
              [](const Entry& p, const Entry& q) { return p.column < q.column; });
  }
  lists = swap_lists(comm, std::move(lists));

  const Host host;
  const auto offsets = zeros<int>(host, "sheaf::CsrMatrix::row_offsets", a.rows() + 1);
  for (const std::vector<Entry>& list : lists) {
    for (const Entry& entry : list) ++offsets(entry.row);
  }
  const int entries = counts_to_offsets(host, offsets);
  const auto columns = allocate<int>(host, "sheaf::CsrMatrix::columns", entries);
  const auto values = allocate<double>(host, "sheaf::CsrMatrix::values", entries);
  for (const std::vector<Entry>& list : lists) {
    for (int row = -1, k = 0; const Entry& entry : list) {
      k = std::exchange(row, entry.row) == entry.row ? k + 1 : offsets(entry.row);
      columns(k) = entry.column;
      values(k) = entry.value;
    }
  }
  return {offsets, columns, values};
}

template <class Source>
HostCoupling coupling_of(const Communicator& comm, const Source& a, Share share, int block,
                         std::int64_t reach) {
  std::vector<std::int64_t> ids;
  CsrArrays entries;
  entries.row_offsets.assign(share.size() + 1, 0);
  for (std::int64_t i = share.begin; i < share.end; ++i) {
    if (i - reach < share.begin || i + reach >= share.end) {
      a.for_each_in_row(i, [&](std::int64_t j, double value) {
        if (j >= share.begin && j < share.end) return;
        ids.push_back(j);
        entries.values.push_back(value);
      });
    }
    entries.row_offsets[i - share.begin + 1] = static_cast<int>(ids.size());
  }
  if (share.size() + std::ssize(ids) > INT_MAX)
    throw std::length_error(
        "a rank's rows and their entries on other ranks are more than 2147483647");
  std::vector<std::int64_t> distinct = ids;
  for (std::int64_t& id : distinct) id /= block;
  sort_and_drop_repeats(distinct);
  const Ghosts nodes(comm, share.size() / block, std::move(distinct));
  entries.columns.reserve(ids.size());
  for (const std::int64_t id : ids)
    entries.columns.push_back(static_cast<int>(nodes.place_of(id / block) * block + id % block));
  return {nodes, std::move(entries)};
}

}  // namespace

CsrMatrix<Host> only_rows(const CsrMatrix<Host>& a, Share share) {
  const int first = a.row_offsets(share.begin);
  const int count = a.row_offsets(share.end) - first;
  const auto offsets = allocate<int>(Host{}, "sheaf::CsrMatrix::row_offsets", a.rows() + 1);
  for (std::int64_t i = 0; i <= a.rows(); ++i)
    offsets(i) = std::clamp(a.row_offsets(i) - first, 0, count);
  const std::pair kept(first, first + count);
  return {offsets, Kokkos::subview(a.columns, kept), Kokkos::subview(a.values, kept)};
}

std::vector<int> regroup(const Communicator& comm, CsrMatrix<Host>& a, bool forced) {
  const std::int64_t crossings = count_crossings(comm, a, {});
  const auto entries = reduced<std::int64_t>(comm, Reduce::sum, a.values.extent_int(0));
  if (!forced && 10 * crossings <= entries) return {};
  // From a far end, the levels are many and thin.
  int start = 0;
  breadth_first(comm, a, start);
  std::vector<int> position = breadth_first(comm, a, start);
  if (!forced && count_crossings(comm, a, position) >= crossings) return {};
  a = move_rows(comm, a, position);
  return position;
}

HostCoupling find_coupling(const Communicator& comm, const HostRows& rows, Share share, int block,
                           std::int64_t half_bandwidth) {
  return std::visit(
      [&](const auto& a) { return coupling_of(comm, a, share, block, half_bandwidth); }, rows);
}

}  // namespace sheaf::detail
