#include "scale/figures.hpp"

#include <fmt/format.h>

#include "report/chart.hpp"

namespace sheaf::scale {
namespace {

using Measure = std::function<double(const Row&)>;

class Plotter {
 public:
  explicit Plotter(const Analysis& analysis) : analysis_(analysis) {
    for (const Curve& curve : analysis.curves) {
      least_x_ = std::min(least_x_, curve.x.front());
      most_x_ = std::max(most_x_, curve.x.back());
    }
  }

  /// One GPU has no place among counts of cores, so it becomes a level line.
  [[nodiscard]] report::Series series(int index, const Measure& measure) const {
    const Curve& curve = analysis_.curves[index];
    report::Series line{.name = curve.name, .x = curve.x, .marked = true, .colour = index};
    for (const std::size_t r : curve.rows) line.y.push_back(measure(analysis_.rows[r]));
    if (is_level(curve)) {
      const auto fastest = std::ranges::min(
          curve.rows, {}, [&](std::size_t r) { return analysis_.rows[r].seconds; });
      const double best = measure(analysis_.rows[fastest]);
      line.x = {least_x_, most_x_};
      line.y = {best, best};
      line.marked = false;
    }
    return line;
  }

  [[nodiscard]] report::Chart chart(std::string label, const Measure& measure) const {
    report::Chart plot{analysis_.axis, std::move(label), true, {}, true};
    for (int c = 0; c < std::ssize(analysis_.curves); ++c) {
      report::Series line = series(c, measure);
      if (std::ranges::any_of(line.y, [](double y) { return std::isfinite(y) && y > 0; }))
        plot.series.push_back(std::move(line));
    }
    return plot;
  }

  [[nodiscard]] report::Chart time() const {
    const std::string& phase = analysis_.record.phase;
    report::Chart plot = chart(phase + " time (s)", &Row::seconds);
    for (report::Series& line : plot.series) {
      const double exponent = analysis_.curves[line.colour].exponent;
      if (std::isfinite(exponent)) line.name += fmt::format(" (exponent {:.2f})", exponent);
    }
    return plot;
  }

  [[nodiscard]] report::Chart rate(std::string label, double Row::* achieved,
                                   double Row::* ceiling) const {
    report::Chart plot =
        chart(std::move(label), [=](const Row& row) { return row.*achieved / 1e9; });
    for (std::size_t s = 0, count = plot.series.size(); s < count; ++s) {
      report::Series roof =
          series(plot.series[s].colour, [=](const Row& row) { return row.*ceiling / 1e9; });
      if (!std::isfinite(roof.y[0])) continue;
      roof.name.clear();
      roof.dashed = true;
      roof.marked = false;
      plot.series.push_back(roof);
    }
    if (!plot.series.empty() && plot.series.back().dashed)
      plot.series.push_back({.name = "dashed: ceilings", .colour = report::grey});
    return plot;
  }

  void add_ideal(report::Chart& plot, double first, double last) const {
    if (plot.series.empty() || most_x_ == least_x_) return;
    plot.series.push_back({.name = "ideal",
                           .x = {least_x_, most_x_},
                           .y = {first, last},
                           .dashed = true,
                           .colour = report::grey});
  }

  [[nodiscard]] double range() const { return most_x_ / least_x_; }

 private:
  [[nodiscard]] bool is_level(const Curve& curve) const {
    return analysis_.record.scaling != "size" && most_x_ > least_x_ && curve.x.back() == 1 &&
           !analysis_.rows[curve.rows[0]].point->placement.on_host();
  }

  const Analysis& analysis_;
  double least_x_ = HUGE_VAL;
  double most_x_ = 0;
};

report::BarChart phase_bars(const Analysis& analysis) {
  report::BarChart chart{"seconds", {phases.begin(), phases.end()}};
  for (const Row& row : analysis.rows) {
    if (!row.point->done()) continue;
    const Spread& total = row.runs.at("total");
    report::Bar bar{row.label, {}, total.least, total.most};
    for (const std::string& phase : chart.part_names)
      bar.parts.push_back(row.runs.at(phase).median);
    chart.bars.push_back(bar);
  }
  return chart;
}

}  // namespace

std::vector<Figure> draw_figures(const Analysis& analysis) {
  std::vector<Figure> figures;
  if (analysis.curves.empty()) return figures;
  const auto add = [&](const char* file, const char* heading, const report::Chart& chart,
                       const std::string& caption) {
    if (!chart.series.empty()) figures.push_back({file, heading, report::draw(chart), caption});
  };
  const Plotter plotter(analysis);
  const std::string& scaling = analysis.record.scaling;
  add("time.svg", "Time", plotter.time(),
      fmt::format("Medians. The exponent p fits time to {}^p.{}", analysis.axis,
                  scaling == "size" ? "" : " Workers are threads times ranks, or GPUs."));
  figures.push_back({"phases.svg", "Time by phase", report::draw(phase_bars(analysis)),
                     "Medians. A whisker runs from the least total to the greatest."});

  report::Chart speedup = plotter.chart("speed-up", &Row::speedup);
  if (scaling != "size") plotter.add_ideal(speedup, 1, plotter.range());
  if (scaling != "size" || analysis.agreement.compared > 0) {
    add("speedup.svg", scaling == "weak" ? "Scaled speed-up" : "Speed-up", speedup,
        scaling == "weak" ? "The efficiency times the growth in workers."
                          : "Over the same input on the fewest threads of the same machine.");
  }
  if (scaling != "size") {
    report::Chart efficiency =
        plotter.chart("efficiency (%)", [](const Row& row) { return 100 * row.efficiency; });
    efficiency.log_y = false;
    efficiency.from_zero = true;
    plotter.add_ideal(efficiency, 100, 100);
    add("efficiency.svg", "Efficiency", efficiency,
        scaling == "weak" ? "The time on the fewest workers, over the time here."
                          : "The speed-up within a space, over the growth in workers.");
  }
  const std::string roofs = " Dashed lines are what the same workers reach in ";
  add("bandwidth.svg", "Bandwidth of the solve",
      plotter.rate("GB/s", &Row::bytes_per_second, &Row::bytes_ceiling),
      "The least bytes that the method moves; data that fit in cache can pass the ceiling." +
          roofs + "reading a large array.");
  add("flops.svg", "Arithmetic of the solve",
      plotter.rate("GFLOP/s", &Row::flops_per_second, &Row::flops_ceiling),
      "The least operations that the method needs." + roofs + "a dense product.");
  report::Chart memory = plotter.chart(
      "MiB", [](const Row& row) { return row.runs.at("peak_host_bytes").most / (1 << 20); });
  memory.log_y = scaling == "size";
  memory.from_zero = !memory.log_y;
  add("memory.svg", "Peak memory per rank", memory,
      "The host memory of the largest rank. A GPU's own memory is not in it.");
  return figures;
}

}  // namespace sheaf::scale
