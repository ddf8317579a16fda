#include <algorithm>

#include <fmt/format.h>

#include "problems/kde/kde.hpp"
#include "report/results.hpp"

namespace sheaf::drivers::kde {
namespace {

using namespace report;

constexpr std::array angles{"strike", "dip_direction", "dip", "trend", "plunge"};
constexpr std::size_t most_modes = 10;

/// Of lines and of planes' poles, the latitude is the plunge and the longitude the trend.
std::string place_in_words(const Results& place, bool oriented) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& label, const char* key) {
    if (place.has(key)) parts.push_back(fmt::format("{} {}°", label, decimals(place.real(key), 1)));
  };
  for (const char* key : angles) add(words(key), key);
  if (parts.empty()) {
    add(oriented ? "plunge" : "latitude", "latitude");
    add(oriented ? "trend" : "longitude", "longitude");
  }
  return listed(parts);
}

std::string comparison_answer(const Results& results, bool oriented) {
  const Results test = results.within("comparison");
  const double p = test.real("p_global");
  return fmt::format(
      "The two samples, of {} and {}, {} significantly at the 5% level ({}, from {}). Their "
      "densities differ most at {}.",
      plain(results["points"]), counted(results.real("compared_points"), "direction"),
      p <= 0.05 ? "differ" : "do not differ", p_equals(p),
      counted(test.real("replicates"), "permutation"), place_in_words(test, oriented));
}

std::string peak_answer(const Results& input, const Results& results, bool oriented) {
  const std::string directions = counted(results.real("points"), "direction");
  if (!results.has("peak"))
    return fmt::format("The density of {} has no peak to report.", directions);
  // The test is of the grid's peak, and the refined modes are of the whole sphere.
  const bool tested = results.has("peak/p_global");
  const bool on_grid = results.has("grid_integral");
  const bool refined =
      results.has("refined_modes/0") && on_grid && !input.has("grid/bounds") && !tested;
  const char* within = refined                    ? ""
                       : !on_grid                 ? "among the given places, "
                       : input.has("grid/bounds") ? "within the grid’s bounds, "
                                                  : "on the grid, ";
  const Results peak = results.within(refined ? "refined_modes/0" : "peak");
  const std::string text = capitalised(
      fmt::format("{}the density of {} is highest at {}, where it is {} per steradian. ", within,
                  directions, place_in_words(peak, oriented), number(peak.real("density"), 3)));
  if (!tested) return text + "No test was run of whether that peak is due to chance.";
  const double p = peak.real("p_global");
  return text + fmt::format(
                    "Against uniformly random directions, that peak is {}significant at the 5% "
                    "level ({}).",
                    p <= 0.05 ? "" : "not ", p_equals(p));
}

/// Under a path that ends in a slash.
std::vector<Entry> place_entries(Results& results, const std::string& path, bool oriented) {
  // A line's own angles only repeat these.
  results.omit({path + "trend", path + "plunge"});
  const std::string of = results.has(path + "dip") ? " of the pole (°)" : " (°)";
  std::vector<Entry> entries;
  for (const std::string key : {"strike", "dip_direction", "dip"})
    entries.push_back({path + key, capitalised(words(key)) + " (°)", with_decimals(1)});
  entries.insert(entries.end(),
                 {{path + "latitude", oriented ? "Plunge" + of : "Latitude (°)", with_decimals(2)},
                  {path + "longitude", oriented ? "Trend" + of : "Longitude (°)", with_decimals(2)},
                  {path + "density", "Density (per steradian)"},
                  {path + "difference", "First density less second (per steradian)"},
                  {path + "points", "Directions in its basin"},
                  {path + "p_global", "p-value, anywhere", as(p_value)},
                  {path + "p_cell", "p-value, in that cell", as(p_value)}});
  return entries;
}

void list_modes(Results& results, bool oriented) {
  const Format from_zero = as([](double position) { return decimals(position - 1, 0); });
  const auto count = [&](const char* key) {
    return results.has(key) ? results[key].get<std::size_t>() : 0;
  };
  const bool tested = results.has("peak/p_global");
  const auto add_peaks = [&] {
    results.list(
        {"Peaks on the grid",
         {{"Peak", from_zero}},
         place_entries(results, "modes/*/", oriented),
         tested ? "Judge a peak that you found on the map by its p-value anywhere (p_global)." : "",
         tested || !results.has("refined_modes") ? Place::body : Place::folded,
         "modes.csv",
         most_modes,
         count("mode_count")});
  };
  if (tested) add_peaks();
  results.list({"Modes",
                {{"Mode", from_zero}},
                place_entries(results, "refined_modes/*/", oriented),
                "The density’s local maxima, found without the grid.",
                Place::body,
                "refined_modes.csv",
                most_modes,
                count("refined_mode_count")});
  if (!tested) add_peaks();
  if (!results.has("modes"))
    results.facts("The highest density", place_entries(results, "peak/", oriented));
  results.omit({"peak", "mode_count", "refined_mode_count", "modes/*/row", "modes/*/column"});
}

}  // namespace

void describe(const Results& input, Results& results, bool failed) {
  const bool oriented =
      std::ranges::any_of(angles, [&](const std::string& key) { return input.has("data/" + key); });
  if (!failed) {
    results.page.add_answer(results.has("comparison") ? comparison_answer(results, oriented)
                                                      : peak_answer(input, results, oriented));
  }
  results.facts("The greatest difference", place_entries(results, "comparison/", oriented));
  list_modes(results, oriented);
  results.list({.heading = "Highest-density regions",
                .keys = {{}},
                .entries = {{"regions/*/mass", "Share of the density",
                             as([](double mass) { return number(100 * mass, 6) + "%"; })},
                            {"regions/*/level", "Density at its edge (per steradian)"},
                            {"regions/*/area", "Area (steradians)"}}});
  results.list({.heading = "Principal components",
                .keys = {{"Component"}},
                .entries = {{"explained_variance/*", "Share of the variance", as(percent)}}});
  results.facts(
      "Kernel",
      {{"kernel", "Kernel",
        in_words({{"epanechnikov", "Epanechnikov"}, {"von_mises_fisher", "von Mises–Fisher"}})},
       {"bandwidth", "Bandwidth (°)"},
       {"kappa", "Concentration κ"},
       {"adaptive", "Exponent of the adaptive width"},
       {"width_factors/least", "Least factor on the width"},
       {"width_factors/greatest", "Greatest factor on the width"},
       {"cross_validation/score", "Leave-one-out mean log density"},
       {"cross_validation/finite_optimum", "Cross-validation found a best width"},
       {"cross_validation/largest_gap", "Largest gap to a nearest neighbour (°)"}});
  results.facts(
      "Data and method",
      {{"points", "Directions"},
       {"dropped_rows", "Rows dropped for a missing value"},
       {"dropped_cells", "Cells of the maps dropped"},
       {"compared_points", "Directions in the second sample"},
       {"dropped_compared_rows", "Rows dropped from the second sample"},
       {"dropped_places", "Places dropped"},
       {"significance/replicates", "Monte Carlo replicates"},
       {"significance/effective_size", "Directions in a replicate"},
       {"significance/serial_correlation", "Correlation of successive rows", with_digits(2)},
       {"comparison/replicates", "Permutations"},
       {"grid_integral", "Integral of the density over the grid"},
       {"mode_bin_width", "Bins in the search for modes (°)"},
       {"memory_bytes", "Planned memory", in_bytes},
       {"host_memory_bytes", "Planned memory on the host", in_bytes}},
      Place::folded);
}

}  // namespace sheaf::drivers::kde
