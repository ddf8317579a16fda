#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/geojson/detail/geojson.hpp"
#include "sheaf/formats/scan/detail/results.hpp"

namespace sheaf::formats {
namespace detail {

void require_same_study(const ScanInput& input, const ScanResult& result) {
  const ScanData& data = input.data;
  const auto within = [](int index, std::int64_t count) { return index >= 0 && index < count; };
  const auto is_location = [&](int index) { return within(index, std::ssize(data.locations)); };
  const std::int64_t centers = std::ssize(data.centers);
  const int intervals = result.plan.intervals;
  const auto fits = [&](const ScanCluster& cluster) {
    return (centers == 0 ? is_location(cluster.center) : within(cluster.center, centers)) &&
           std::ranges::all_of(cluster.members, is_location) &&
           within(cluster.first_interval, intervals) && within(cluster.last_interval, intervals);
  };
  if (data.locations.empty() || result.locations.size() != data.locations.size() ||
      result.plan.centers != (!data.neighbors.empty() ? std::ssize(data.neighbors)
                              : centers == 0          ? result.plan.locations
                                                      : centers) ||
      (intervals != 1 && !input.seasonal && intervals != std::ssize(data.boundaries) - 1) ||
      !std::ranges::all_of(result.locations, is_location, &ScanLocationRisk::merged_into) ||
      !std::ranges::all_of(result.clusters, fits))
    throw std::invalid_argument("the result is not that of a scan of this input");
}

}  // namespace detail

namespace {

using detail::require_same_study;
using Json = nlohmann::ordered_json;

bool is_placed(const ScanInput& input, const ScanPlan& plan) {
  return input.data.has_coordinates && !is_purely_temporal(plan.analysis);
}

std::vector<std::string> axis_names(const ScanInput& input) {
  if (!input.data.has_coordinates) return {};
  if (input.data.geographic) return {"latitude", "longitude"};
  std::vector<std::string> names{"x", "y", "z"};
  names.resize(input.dimensions);
  return names;
}

std::string center_name(const ScanInput& input, const ScanCluster& cluster) {
  if (cluster.everywhere) return "all";
  return input.data.centers.empty() ? input.data.locations[cluster.center].id
                                    : fmt::format("grid {}", cluster.center + 1);
}

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// What only some models have.
void add_model_figures(const ScanPlan& plan, const ScanTally& tally, Json& json) {
  if (plan.model == ScanModel::normal) {
    json.update({{"mean_inside", tally.mean_inside},
                 {"mean_outside", tally.mean_outside},
                 {"variance", tally.variance}});
  }
  if (plan.analysis == ScanAnalysis::trends)
    json.update({{"trend_inside", tally.trend_inside.percent},
                 {"trend_outside", tally.trend_outside.percent}});
  for (const ScanCategory& category : tally.categories) {
    json["categories"].push_back({{"value", category.value},
                                  {"observed", category.observed},
                                  {"expected", category.expected},
                                  {"group", category.group + 1},
                                  {"relative_risk", category.group_relative_risk}});
  }
}

void add_details(const ScanInput& input, const ScanResult& result, const ScanCluster& cluster,
                 Json& json) {
  const ScanPlan& plan = result.plan;
  json["test_statistic"] = cluster.test_statistic;
  if (is_prospective(plan.analysis))
    json["recurrence_interval"] = or_null(cluster.recurrence_interval);
  if (plan.shapes > 1) json.update({{"shape", cluster.shape}, {"angle", cluster.angle}});
  if (!result.gini_coefficients.empty()) json["gini"] = cluster.gini;
  for (const ScanStep& step : cluster.steps) {
    json["steps"].push_back({{"members", step.members},
                             {"radius", step.radius},
                             {"observed", step.observed},
                             {"expected", step.expected},
                             {"relative_risk", step.relative_risk}});
  }
  if (result.totals.size() <= 1)
    return add_model_figures(plan, cluster.tallies.empty() ? ScanTally{} : cluster.tallies[0],
                             json);
  for (std::size_t k = 0; k < cluster.tallies.size(); ++k) {
    const ScanTally& tally = cluster.tallies[k];
    Json set{{"name", k < input.set_names.size()
                          ? input.set_names[k]
                          : std::to_string(input.set_number(static_cast<int>(k)))},
             {"counts", tally.counts},
             {"observed", tally.observed},
             {"expected", tally.expected},
             {"relative_risk", tally.relative_risk}};
    add_model_figures(plan, tally, set);
    json["data_sets"].push_back(std::move(set));
  }
}

Json describe(const ScanInput& input, const ScanResult& result, const ScanCluster& cluster,
              std::size_t rank) {
  const ScanPlan& plan = result.plan;
  Json json{{"cluster", rank}, {"center", center_name(input, cluster)}};
  const std::vector<std::string> axes = axis_names(input);
  for (std::size_t d = 0; d < axes.size() && is_placed(input, plan); ++d)
    json[axes[d]] = cluster.everywhere ? NAN : input.center(cluster)[d];
  json["radius"] = cluster.everywhere || !input.data.neighbors.empty() ? NAN : cluster.radius;
  if (plan.intervals > 1) {
    const auto time = [&](std::int64_t at) {
      return input.generic_times ? Json(at) : Json(input.format(at).substr(input.seasonal ? 5 : 0));
    };
    const auto [first, last] = input.times_of(plan, cluster);
    json.update({{"start", time(first)}, {"end", time(last)}});
  }
  json.update({{"observed", cluster.observed},
               {"expected", cluster.expected},
               {"relative_risk", cluster.relative_risk},
               {"llr", cluster.llr},
               {"p_value", or_null(cluster.p_value)},
               {"p_method", !cluster.p_value ? "none"
                            : cluster.gumbel ? "gumbel"
                                             : "monte_carlo"}});
  Json& members = json["members"] = Json::array();
  for (const int member : cluster.members) members.push_back(input.data.locations[member].id);
  add_details(input, result, cluster, json);
  return json;
}

Json describe_all(const ScanInput& input, const ScanResult& result) {
  require_same_study(input, result);
  Json clusters = Json::array();
  for (const ScanCluster& cluster : result.clusters)
    clusters.push_back(describe(input, result, cluster, clusters.size() + 1));
  return clusters;
}

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Columns that own their content, in the order that they are first named.
class OutputTable {
 public:
  std::vector<double>& numbers(const std::string& name) { return column(name).numbers; }
  std::vector<std::string>& texts(const std::string& name) { return column(name).texts; }

  void show(const TableSink& sink) const {
    std::vector<OutputColumn> views;
    views.reserve(columns_.size());
    for (const Column& own : columns_) views.push_back({own.name, own.numbers, own.texts});
    sink(views);
  }

 private:
  struct Column {
    std::string name;
    std::vector<double> numbers;
    std::vector<std::string> texts;
  };

  Column& column(const std::string& name) {
    const auto found = std::ranges::find(columns_, name, &Column::name);
    return found != columns_.end() ? *found : columns_.emplace_back(Column{name});
  }

  std::vector<Column> columns_;
};

}  // namespace

void show_clusters_table(const ScanInput& input, const ScanResult& result, const TableSink& sink) {
  const Json clusters = describe_all(input, result);
  const bool spaces = std::ranges::any_of(input.data.locations, [](const ScanLocation& location) {
    return location.id.find(' ') != std::string::npos;
  });
  OutputTable table;
  // This names the columns, even if there is no cluster.
  const Json blank = describe(input, result, {}, 0);
  for (const auto& field : blank.items()) {
    const std::string& name = field.key();
    table.numbers(name);
    for (const Json& cluster : clusters) {
      const Json& value = cluster[name];
      if (value.is_array()) {
        table.texts(name).push_back(
            fmt::to_string(fmt::join(value.get<std::vector<std::string>>(), spaces ? ";" : " ")));
      } else if (value.is_string()) {
        table.texts(name).push_back(value.get<std::string>());
      } else if (value.is_boolean()) {
        table.numbers(name).push_back(value.get<bool>() ? 1 : 0);
      } else {
        table.numbers(name).push_back(value.is_null() ? NAN : value.get<double>());
      }
    }
  }
  table.show(sink);
}

void show_locations_table(const ScanInput& input, const ScanResult& result, const TableSink& sink) {
  require_same_study(input, result);
  const std::vector<ScanLocation>& locations = input.data.locations;
  std::vector<double> ranks(locations.size(), NAN);
  for (std::size_t k = result.clusters.size(); k > 0; --k) {
    for (const int member : result.clusters[k - 1].members) ranks[member] = static_cast<double>(k);
  }
  const std::vector<std::string> axes = axis_names(input);
  OutputTable table;
  const auto fill = [&](auto& column, const auto& value) {
    column.reserve(locations.size());
    for (int i = 0; i < std::ssize(locations); ++i) column.push_back(value(i));
  };
  const std::vector<ScanLocationRisk>& risks = result.locations;
  // A merged location's counts stand with the one that it joined, so that the columns add up.
  const auto own = [&](int i) { return risks[i].merged_into == i; };
  fill(table.texts("id"), [&](int i) { return locations[i].id; });
  for (std::size_t d = 0; d < axes.size(); ++d)
    fill(table.numbers(axes[d]), [&](int i) { return locations[i].point[d]; });
  fill(table.numbers("observed"),
       [&](int i) { return own(i) ? static_cast<double>(risks[i].observed) : NAN; });
  fill(table.numbers("expected"), [&](int i) { return own(i) ? risks[i].expected : NAN; });
  fill(table.numbers("relative_risk"), [&](int i) { return risks[i].relative_risk; });
  fill(table.numbers("cluster"), [&](int i) { return ranks[risks[i].merged_into]; });
  fill(table.texts("merged_into"),
       [&](int i) { return own(i) ? "" : locations[risks[i].merged_into].id; });
  table.show(sink);
}

void write_clusters_table(const std::filesystem::path& path, const ScanInput& input,
                          const ScanResult& result) {
  show_clusters_table(input, result, [&](const auto& columns) { write_table(path, columns); });
}

void write_locations_table(const std::filesystem::path& path, const ScanInput& input,
                           const ScanResult& result) {
  show_locations_table(input, result, [&](const auto& columns) { write_table(path, columns); });
}

std::string clusters_as_json(const ScanInput& input, const ScanResult& result) {
  return to_line(describe_all(input, result));
}

void write_clusters_geojson(const std::filesystem::path& path, const ScanInput& input,
                            const ScanResult& result) {
  require_same_study(input, result);
  std::vector<detail::GeoFeature> features;
  features.reserve(result.clusters.size());
  for (std::size_t k = 0; k < result.clusters.size() && input.data.has_coordinates; ++k) {
    const ScanCluster& cluster = result.clusters[k];
    if (cluster.everywhere) continue;
    // A distance along a network is no radius.
    features.push_back(
        {input.on_map(input.center(cluster)), input.data.network.empty() ? cluster.radius : 0,
         to_line(describe(input, result, cluster, k + 1)), cluster.shape, cluster.angle});
  }
  detail::write_geojson(path, features, input.sphere_radius());
}

}  // namespace sheaf::formats
