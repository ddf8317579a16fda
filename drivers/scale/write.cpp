#include "scale/write.hpp"

#include <set>

#include <fmt/format.h>

#include "report/chart.hpp"
#include "run/summary.hpp"
#include "sheaf/formats/table.hpp"

namespace sheaf::scale {
namespace {

Spread spread(const Row& row, const std::string& key) {
  return row.point->done() ? row.runs.at(key) : Spread{};
}

/// The derived numbers, under the names that both CSV and JSON give them.
std::vector<std::pair<std::string, double>> numbers_of(const Row& row) {
  const int workers = row.point->placement.workers();
  std::vector<std::pair<std::string, double>> numbers{
      {"workers", workers > 0 ? workers : double{NAN}}, {"size", row.size}};
  for (const std::string phase : run_times) {
    const auto [median, least, most] = spread(row, phase);
    numbers.insert(numbers.end(),
                   {{phase + "_seconds", median}, {phase + "_min", least}, {phase + "_max", most}});
  }
  numbers.insert(numbers.end(),
                 {{"speedup", row.speedup},
                  {"efficiency", row.efficiency},
                  {"peak_host_bytes", spread(row, "peak_host_bytes").most},
                  {"planned_bytes",
                   row.point->done() ? row.point->results.value("memory_bytes", double{NAN}) : NAN},
                  {"bytes_per_second", row.bytes_per_second},
                  {"bytes_per_second_ceiling", row.bytes_ceiling},
                  {"flops_per_second", row.flops_per_second},
                  {"flops_per_second_ceiling", row.flops_ceiling}});
  return numbers;
}

void write_csv(const Analysis& analysis, const std::filesystem::path& file) {
  std::set<std::string> keys;
  for (const Point& point : analysis.record.points) {
    for (const auto& setting : point.settings) keys.insert(setting.first);
  }
  std::vector<std::string> names;
  std::map<std::string, std::pair<std::vector<double>, std::vector<std::string>>> cells;
  const auto column = [&](const std::string& name) -> auto& {
    if (!cells.contains(name)) names.push_back(name);
    return cells[name];
  };
  for (const Row& row : analysis.rows) {
    const Point& point = *row.point;
    column("machine").second.push_back(point.machine);
    column("space").second.push_back(point.placement.space);
    column("threads").first.push_back(point.placement.threads > 0 ? point.placement.threads
                                                                  : double{NAN});
    column("ranks").first.push_back(point.placement.ranks);
    for (const std::string& key : keys)
      column(key).second.push_back(point.settings.contains(key) ? point.settings.at(key) : "");
    column("status").second.emplace_back(point.done() ? "done" : "failed");
    for (const auto& [name, value] : numbers_of(row)) column(name).first.push_back(value);
    column("failure").second.push_back(point.failure);
  }
  std::vector<formats::OutputColumn> columns;
  columns.reserve(names.size());
  for (const std::string& name : names)
    columns.push_back({name, cells[name].first, cells[name].second});
  formats::write_table(file, columns);
}

std::string shown(double value) {
  if (!std::isfinite(value)) return "";
  return value >= 999.5 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string percent(double share) {
  return std::isfinite(share) ? fmt::format("{:.0f}%", 100 * share) : "";
}

std::string against(double rate, double ceiling) {
  return shown(rate / 1e9) +
         (std::isfinite(rate / ceiling) ? " (" + percent(rate / ceiling) + ")" : "");
}

}  // namespace

Json full_json(const Analysis& analysis) {
  Json json = as_json(analysis.record);
  for (std::size_t r = 0; r < analysis.rows.size(); ++r) {
    for (const auto& [name, value] : numbers_of(analysis.rows[r]))
      json["points"][r]["derived"][name] = std::isfinite(value) ? Json(value) : Json();
  }
  json["fits"] = Json::array();
  for (const Curve& curve : analysis.curves) {
    if (!std::isfinite(curve.exponent)) continue;
    json["fits"].push_back({{"name", curve.name},
                            {"against", analysis.axis},
                            {"exponent", curve.exponent},
                            {"points", curve.rows}});
  }
  const Agreement& agreement = analysis.agreement;
  json["agreement"] = {{"agree", agreement.faults.empty()},
                       {"compared", agreement.compared},
                       {"largest_difference", agreement.largest},
                       {"faults", agreement.faults}};
  return json;
}

report::Table point_table(const Analysis& analysis) {
  const std::string& phase = analysis.record.phase;
  report::Table table{{"point", analysis.size_name, phase + " (s)", "range", "speed-up",
                       "efficiency", "GB/s (of ceiling)", "GFLOP/s (of ceiling)", "peak memory"}};
  for (const Row& row : analysis.rows) {
    if (!row.point->done()) {
      table.push_back({row.label, "", "failed"});
      table.back().resize(table[0].size());
      continue;
    }
    const Spread time = spread(row, phase);
    table.push_back({row.label, shown(row.size), shown(row.seconds),
                     time.most > time.least ? shown(time.least) + " to " + shown(time.most) : "",
                     shown(row.speedup), percent(row.efficiency),
                     against(row.bytes_per_second, row.bytes_ceiling),
                     against(row.flops_per_second, row.flops_ceiling),
                     detail::format_bytes(spread(row, "peak_host_bytes").most)});
  }
  for (std::size_t c = table[0].size(); c-- > 1;) {
    if (std::any_of(table.begin() + 1, table.end(), [&](auto& row) { return !row[c].empty(); }))
      continue;
    for (auto& row : table) row.erase(row.begin() + static_cast<std::ptrdiff_t>(c));
  }
  return table;
}

std::vector<std::string> describe_fits(const Analysis& analysis) {
  std::vector<std::string> sentences;
  for (const Curve& curve : analysis.curves) {
    if (!std::isfinite(curve.exponent)) continue;
    sentences.push_back(fmt::format("{}: the {} time goes as {}^{:.2f}", curve.name,
                                    analysis.record.phase, analysis.axis, curve.exponent));
  }
  return sentences;
}

void write_files(const Analysis& analysis, run::Outputs& outputs) {
  const Record& record = analysis.record;
  const std::string subject = fmt::format("{}, {} scaling", record.problem, record.scaling);
  const std::vector<Figure> figures = draw_figures(analysis);
  for (const Figure& figure : figures)
    outputs.write(figure.file, report::standalone(figure.chart, figure.heading + ": " + subject));
  outputs.supersede(R"((time|phases|speedup|efficiency|bandwidth|flops|memory)\.svg)");
  write_csv(analysis, outputs.stage("scaling.csv"));
  outputs.write("report.html", make_page(analysis, figures));
  outputs.write("scaling.json", run::to_text(full_json(analysis)));
}

}  // namespace sheaf::scale
