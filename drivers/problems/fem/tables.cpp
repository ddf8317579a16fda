#include <numbers>

#include <fmt/format.h>

#include "problems/fem/fem.hpp"
#include "report/chart.hpp"

namespace sheaf::drivers::fem {
namespace {

using Values = std::vector<double>;

constexpr std::size_t most_curves = 6;
constexpr std::array tensor_parts{"xx", "yy", "zz", "xy", "yz", "xz"};

/// Filled cell by cell; a column starts when it is first named.
class Columns {
 public:
  void add(const std::string& name, double value) { column(name).numbers.push_back(value); }
  void add(const std::string& name, const std::string& text) { column(name).texts.push_back(text); }
  [[nodiscard]] const Values& numbers(const std::string& name) { return column(name).numbers; }

  void write(const formats::TableSink& sink) const {
    std::vector<formats::OutputColumn> all;
    all.reserve(columns_.size());
    for (const Column& each : columns_) all.push_back({each.name, each.numbers, each.texts});
    if (!all.empty()) sink(all);
  }

 private:
  struct Column {
    std::string name;
    Values numbers;
    std::vector<std::string> texts;
  };

  Column& column(const std::string& name) {
    const auto [entry, added] = places_.try_emplace(name, columns_.size());
    return added ? columns_.emplace_back(Column{name}) : columns_[entry->second];
  }

  std::vector<Column> columns_;
  std::map<std::string, std::size_t> places_;
};

class Tables {
 public:
  Tables(run::Job& job, run::Outputs& outputs, const Solved& solved)
      : job_(job),
        outputs_(outputs),
        solved_(solved),
        problem_(solved.problem),
        result_(solved.result),
        components_(components_of(problem_.physics)) {}

  void write_modes() const {
    Columns table;
    for (std::size_t j = 0; j < result_.modes.size(); ++j) {
      const Mode& mode = result_.modes[j];
      const bool buckles = problem_.analysis.type == AnalysisType::buckling;
      table.add("mode", static_cast<double>(j + 1));
      table.add(buckles ? "factor" : "frequency", buckles ? mode.eigenvalue : mode.frequency);
      constexpr std::array motions{"x", "y", "z", "rx", "ry", "rz"};
      for (int k = 0; k < 6 && !buckles && components_ > 1; ++k)
        table.add(fmt::format("participation_{}", motions[k]), mode.participation[k]);
      for (int k = 0; k < 6 && !buckles && components_ > 1; ++k)
        table.add(fmt::format("effective_mass_{}", motions[k]), mode.effective_mass[k]);
    }
    table.write(sink("modes"));
  }

  void write_response() const {
    if (result_.response.empty()) return;
    Columns table;
    const bool scalar = components_ == 1;
    const std::array<std::pair<const char*, const char*>, 2> peaks{
        {{scalar ? "max" : "max_displacement", scalar ? "Highest value" : "Largest displacement"},
         {scalar ? "max_flux" : "max_von_mises",
          scalar ? "Highest flux" : "Highest von Mises stress"}}};
    for (const ResponsePoint& point : result_.response) {
      table.add(axis(), point.time);
      table.add(peaks[0].first, point.displacement);
      table.add(peaks[1].first, point.von_mises);
    }
    table.write(sink("response"));
    for (const auto& [column, label] : peaks)
      draw(label,
           {axis(), label, !problem_.time, {{"", table.numbers(axis()), table.numbers(column)}}},
           "Over the whole body; response.csv has the values.");
  }

  void write_histories() const {
    if (result_.probes.empty() || (!problem_.time && result_.response.empty())) return;
    Columns table;
    const std::size_t count =
        problem_.time ? result_.probes[0].history.size() / components_ : result_.response.size();
    for (std::size_t k = 0; k < count; ++k)
      table.add(axis(), problem_.time
                            ? problem_.time->end * static_cast<double>(k) / problem_.time->steps
                            : result_.response[k].time);
    report::Chart chart{axis(),
                        problem_.physics == Physics::heat ? "temperature"
                        : !problem_.time                  ? "amplitude"
                        : components_ == 1                ? "value"
                                                          : "displacement",
                        !problem_.time};
    for (std::size_t p = 0; p < result_.probes.size(); ++p) {
      const ProbeResult& probe = result_.probes[p];
      for (int c = 0; c < components_; ++c) {
        const std::string& name = problem_.probe_names[p];
        const std::string column = probe_column(p, c);
        for (std::size_t k = c; k < count * components_; k += components_) {
          table.add(column, problem_.time ? probe.history[k] : std::abs(probe.response[k]));
          if (!problem_.time)
            table.add("phase of " + column, std::arg(probe.response[k]) * 180 / std::numbers::pi);
        }
        if (chart.series.size() < most_curves)
          chart.series.push_back(
              {components_ == 1 ? name : column, table.numbers(axis()), table.numbers(column)});
      }
    }
    table.write(sink("probes"));
    draw(problem_.time ? "Probes over time" : "Probes over frequency", chart,
         result_.probes.size() * components_ > most_curves
             ? "The first six are drawn; probes.csv has them all."
             : "probes.csv has the values.");
  }

  void write_increments() const {
    if (result_.increments.empty()) return;
    Columns table;
    for (const Increment& each : result_.increments) add_increment(table, each);
    table.write(sink("increments"));
    if (problem_.time || components_ == 1) return;
    Values displacement{0};
    Values factor{0};
    if (problem_.start) displacement = factor = {};
    const bool scaled =
        std::ranges::all_of(problem_.boundaries,
                            [](const Boundary& b) { return b.load_case.empty(); }) &&
        !problem_.start;
    for (const Increment& each : result_.increments) {
      displacement.push_back(each.largest);
      factor.push_back(scaled ? each.factor : std::hypot(each.load[0], each.load[1], each.load[2]));
    }
    const char* load = scaled ? "load factor" : "total load";
    draw("Load against displacement",
         {"largest displacement",
          load,
          false,
          {{"", displacement, factor, false, false, {}, factor.size() < 100}}},
         "At each increment; increments.csv has the reactions and probes too.");
  }

  void write_lines() const {
    if (problem_.lines.empty()) return;
    Columns table;
    const char* shown = components_ == 1 ? "value" : "von_mises";
    report::Chart chart{"distance", components_ > 1                     ? "von Mises stress"
                                    : problem_.physics == Physics::heat ? "temperature"
                                                                        : "value"};
    for (std::size_t k = 0; k < std::max<std::size_t>(1, result_.load_cases.size()); ++k) {
      const bool cases = !result_.load_cases.empty();
      for (std::size_t l = 0; l < problem_.lines.size(); ++l) {
        const ProbeLine& line = problem_.lines[l];
        for (int p = 0; p < line.points; ++p) {
          if (cases) table.add("load_case", problem_.load_cases[k].name);
          add_point(table, line, p, (cases ? result_.load_cases[k] : result_).lines[l][p]);
        }
        const auto last = [&](const char* name) {
          return Values(table.numbers(name).end() - line.points, table.numbers(name).end());
        };
        if (l < most_curves && static_cast<int>(k) == result_.governing_case)
          chart.series.push_back({line.name, last("distance"), last(shown)});
      }
    }
    table.write(sink("lines"));
    draw("Along the lines", chart,
         problem_.lines.size() > most_curves
             ? "The first six are drawn; lines.csv has them all, with every component."
             : "lines.csv has every component.");
  }

 private:
  [[nodiscard]] const char* axis() const { return problem_.time ? "time" : "frequency"; }
  [[nodiscard]] formats::TableSink sink(const char* name) const {
    return outputs_.table(solved_.prefix + name);
  }

  void draw(const std::string& heading, const report::Chart& chart, const char* caption) const {
    if (job_.draws) job_.report.add_figure(heading, report::draw(chart), caption);
  }

  void add_increment(Columns& table, const Increment& each) const {
    table.add("time", each.time);
    table.add("step", each.step);
    if (!problem_.time && components_ > 1) table.add("factor", each.factor);
    table.add("iterations", each.iterations);
    table.add("residual", each.residuals.back());
    table.add(components_ == 1 ? "max" : "max_displacement", each.largest);
    for (int c = 0; c < components_; ++c) {
      const std::string along = components_ == 1 ? "" : fmt::format("_{}", "xyz"[c]);
      table.add("load" + along, each.load[c]);
      std::map<std::string, double> reactions;
      for (std::size_t b = 0; b < each.reactions.size(); ++b) {
        if (problem_.boundaries[b].holds())
          reactions[problem_.boundaries[b].name] += each.reactions[b][c];
      }
      for (const auto& [name, total] : reactions)
        table.add(fmt::format("reaction{}({})", along, name), total);
      for (std::size_t p = 0; p < problem_.probe_names.size(); ++p)
        table.add(probe_column(p, c), each.probes[p * components_ + c]);
    }
  }

  [[nodiscard]] std::string probe_column(std::size_t probe, int c) const {
    const std::string& name = problem_.probe_names[probe];
    if (components_ == 1 && problem_.analysis.type != AnalysisType::statics)
      return fmt::format("u({})", name);
    return components_ == 1 ? fmt::format("T({})", name) : fmt::format("u{}({})", "xyz"[c], name);
  }

  /// Within one material, the stress is that material's own.
  void add_point(Columns& table, const ProbeLine& line, int p, const ProbeResult& at) const {
    const double share = p / (line.points - 1.0);
    table.add("line", line.name);
    table.add("distance", share * std::hypot(line.to[0] - line.from[0], line.to[1] - line.from[1],
                                             line.to[2] - line.from[2]));
    const int dimension = solved_.mesh.dimension();
    for (int d = 0; d < dimension; ++d)
      table.add(std::string(1, "xyz"[d]), std::lerp(line.from[d], line.to[d], share));
    const Values outside(6, NAN);
    const Values& values = at.values.empty() ? outside : at.values;
    const Values& derived = at.values.empty()      ? outside
                            : at.sides.size() == 1 ? at.sides.begin()->second
                                                   : at.derived;
    for (int c = 0; c < components_; ++c)
      table.add(components_ == 1 ? "value" : fmt::format("u{}", "xyz"[c]), values[c]);
    for (int c = 0; c < (components_ == 1 ? dimension : 6); ++c)
      table.add(components_ == 1 ? fmt::format("flux_{}", "xyz"[c])
                                 : fmt::format("stress_{}", tensor_parts[c]),
                derived[c]);
    if (components_ > 1) table.add("von_mises", at.values.empty() ? NAN : von_mises(derived));
  }

  run::Job& job_;
  run::Outputs& outputs_;
  const Solved& solved_;
  const FemProblem& problem_;
  const FemResult& result_;
  int components_;
};

}  // namespace

void record_tables(run::Job& job, run::Outputs& outputs, const Solved& solved) {
  const Tables tables(job, outputs, solved);
  tables.write_modes();
  tables.write_response();
  tables.write_increments();
  tables.write_histories();
  tables.write_lines();
}

}  // namespace sheaf::drivers::fem
