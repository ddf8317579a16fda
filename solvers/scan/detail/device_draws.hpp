#pragma once

// The Bernoulli model's replicates take only whole numbers, so a device draws the same as the host.

#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/solvers/scan/detail/draws.hpp"

namespace sheaf::detail {

struct PeopleCell {
  std::uint32_t people;
  int position;  ///< Its row times the sites, plus its site; -1 if no window reaches it.
};

/// One replicate, as draw_replicates lays it out.
struct ChoosePeople {
  const PeopleCell* cells;
  std::int64_t cell_count;
  const std::uint32_t* states;
  std::uint32_t wanted;
  std::uint32_t people;
  bool direct;  ///< Otherwise the controls are chosen.
  int* cases;
  std::int64_t table_size;

  KOKKOS_FUNCTION void operator()(std::int64_t replicate) const {
    int* own =
        cases + replicate / replicate_run * replicate_run * table_size + replicate % replicate_run;
    std::uint32_t state = states[replicate];
    std::uint32_t still = wanted;
    std::uint32_t left = people;
    for (std::int64_t c = 0; c < cell_count; ++c) {
      const PeopleCell cell = cells[c];
      const std::uint32_t before = still;
      for (std::uint32_t person = 0; person < cell.people; ++person, --left) {
        state = next_state(state);
        still -= is_chosen(state, still, left) ? 1 : 0;
      }
      const std::uint32_t chosen = direct ? before - still : cell.people - (before - still);
      if (chosen > 0 && cell.position >= 0)
        own[std::int64_t{cell.position} * replicate_run] = static_cast<int>(chosen);
    }
  }
};

/// Makes one lane of one site count from each row to the end.
struct AddLaterRows {
  int* cases;
  std::int64_t row_size;
  int rows;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int* own = cases + item / row_size * row_size * rows + item % row_size;
    for (int row = rows - 1; row-- > 0;) own[row * row_size] += own[(row + 1) * row_size];
  }
};

/// One thread draws each replicate, so it must not be too long to wait for.
inline bool device_can_draw(const ScanStudy& study) {
  return study.options.model == ScanModel::bernoulli && !study.options.adjust.day_of_week &&
         study.total_measure <= 3e6 && study.cases.values.size() < (std::size_t{1} << 31U);
}

/// As draw_replicates, in the space's memory.
template <class Exec>
void draw_people(const Exec& exec, const ScanStudy& study, int first, int count, int* cases) {
  std::vector<PeopleCell> cells;
  for (const int site : study.draw_order) {
    for (int interval = 0; interval < study.intervals; ++interval) {
      const auto people = static_cast<std::uint32_t>(study.measure(interval, site));
      const int row = interval - study.first_reached;
      if (people > 0) cells.push_back({people, row < 0 ? -1 : row * study.sites() + site});
    }
  }
  std::vector<std::uint32_t> states(count);
  for (int r = 0; r < count; ++r) states[r] = first_state(study, first + r, 0);
  const Vector<Exec, PeopleCell> own_cells = upload(exec, "sheaf::Scan::cells", cells);
  const Vector<Exec, std::uint32_t> own_states = upload(exec, "sheaf::Scan::states", states);

  const int rows = study.intervals - study.first_reached;
  const std::int64_t row_size = std::int64_t{study.sites()} * replicate_run;
  const std::int64_t runs = ceil_div(count, replicate_run);
  const bool direct = 2 * study.total_cases < study.total_measure;
  const double wanted = direct ? study.total_cases : study.total_measure - study.total_cases;
  fill(exec, Vector<Exec, int>(cases, runs * rows * row_size), 0);
  Kokkos::parallel_for("sheaf::Scan::choose", Range<Exec>(exec, 0, count),
                       ChoosePeople{own_cells.data(), std::ssize(cells), own_states.data(),
                                    static_cast<std::uint32_t>(wanted),
                                    static_cast<std::uint32_t>(study.total_measure), direct, cases,
                                    std::int64_t{rows} * study.sites()});
  if (rows > 1) {
    Kokkos::parallel_for("sheaf::Scan::tail_sums", Range<Exec>(exec, 0, runs * row_size),
                         AddLaterRows{cases, row_size, rows});
  }
  exec.fence();
}

}  // namespace sheaf::detail
