#pragma once

// The order in which one list takes its sites, on the host.

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {

/// Not for a study that follows paths.
SitePlace place_of(const ScanStudy& study, int list, int site);
/// Those up to `edge`, in order. Not for a study that follows paths.
std::vector<SitePlace> places_within(const ScanStudy& study, int list, SitePlace edge);
/// All within `distance`, or along paths as many of them as a window can hold.
std::vector<SitePlace> places_in_reach(const ScanStudy& study, int list, double distance);
/// The window that has `count` sites and ends at `last`.
std::vector<SitePlace> places_of_window(const ScanStudy& study, int list, int count, int last);

/// Whether fill_lists is the way to the lists, rather than a sort of all sites.
inline bool lists_are_local(const ScanStudy& study) {
  return study.follows_paths() || !study.strips.empty();
}
/// Writes the lists from `first`, each padded to the stride with the site after the last.
void fill_lists(const ScanStudy& study, std::int64_t first, std::int64_t stride,
                std::span<int> sites);
/// How many sites each of these lists has within a distance.
std::vector<int> count_within(const ScanStudy& study, std::int64_t first, std::int64_t count,
                              double distance);

}  // namespace sheaf::detail
