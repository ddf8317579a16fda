#include <fmt/format.h>

#include "problems/fem/fem.hpp"
#include "report/body_view.hpp"

namespace sheaf::drivers::fem {
namespace {

using run::Json;

constexpr std::size_t most_views = 12;
constexpr std::size_t most_rows = 50;

/// Rounding beside the largest of a list is shown as 0.
std::string numbers(const Json& value, double scale = 0) {
  if (!value.is_array())
    return fmt::format("{:.6g}",
                       std::abs(value.get<double>()) < 1e-7 * scale ? 0 : value.get<double>());
  for (const Json& item : value) scale = std::max(scale, std::abs(item.get<double>()));
  std::vector<std::string> each;
  for (const Json& item : value) each.push_back(numbers(item, scale));
  return fmt::format("({})", fmt::join(each, ", "));
}

report::Table brief(const Json& results, const FemProblem& problem) {
  report::Table rows{{"", "value", "where"}};
  const bool heat = problem.physics == Physics::heat;
  if (!results.value("buckling_factors", Json()).empty())
    rows.push_back(
        {"Lowest buckling factor", numbers(results["buckling_factors"][0]), "times the loads"});
  for (const auto& [key, label] : {std::pair{"von_mises", "Peak von Mises stress"},
                                   {"max_principal", "Greatest principal stress"},
                                   {"min_principal", "Least principal stress"},
                                   {"displacement", "Largest displacement"},
                                   {"plastic_strain", "Peak plastic strain"},
                                   {"max", heat ? "Highest temperature" : "Highest value"},
                                   {"min", heat ? "Lowest temperature" : "Lowest value"},
                                   {"flux", "Peak flux"}}) {
    if (!results["peaks"].contains(key)) continue;
    const Json& peak = results["peaks"][key];
    std::string where = numbers(peak["at"]);
    for (const char* when : {"time", "frequency"})
      where += peak.contains(when) ? fmt::format(", at the {} {}", when, numbers(peak[when])) : "";
    if (results.contains("governing_case"))
      where += ", in " + results["governing_case"].get<std::string>();
    rows.push_back({label, numbers(peak["value"]), where});
  }
  if (results.contains("total_load")) {
    rows.push_back({"Total load", numbers(results["total_load"]), ""});
    rows.push_back({"Total reaction", numbers(results["total_reaction"]), ""});
    const Json reactions = results.value("reactions", Json::object());
    for (const auto& [name, force] : reactions.items()) {
      if (reactions.size() > 1 && reactions.size() <= most_views)
        rows.push_back({"Reaction", numbers(force), name});
    }
  }
  if (results.contains("discretization_error"))
    rows.push_back({"Estimated error of the mesh",
                    fmt::format("{:.2g}%", 100 * results["discretization_error"].get<double>()),
                    "in the energy norm"});
  return rows;
}

report::Table mode_rows(const FemResult& result, int dimension) {
  report::Table rows{{"mode", "frequency"}};
  for (int d = 0; d < dimension; ++d)
    rows[0].push_back(fmt::format("effective mass along {}", "xyz"[d]));
  for (const Mode& mode : std::span(result.modes).first(std::min(most_rows, result.modes.size()))) {
    std::vector<std::string>& row =
        rows.emplace_back(std::vector{std::to_string(rows.size()), numbers(mode.frequency)});
    for (int d = 0; d < dimension; ++d)
      row.push_back(fmt::format("{:.1f}%", 100 * mode.effective_mass[d] / result.mass));
  }
  return rows;
}

report::Table case_rows(const Solved& solved) {
  const bool scalar = components_of(solved.problem.physics) == 1;
  report::Table rows{{"load case", scalar ? "peak flux" : "peak von Mises stress", "where",
                      scalar ? "highest value" : "largest displacement"}};
  for (std::size_t k = 0; k < std::min(most_rows, solved.result.load_cases.size()); ++k) {
    const FemPeaks& peaks = solved.result.load_cases[k].peaks;
    const std::vector at(peaks.derived.at.begin(),
                         peaks.derived.at.begin() + solved.mesh.dimension());
    rows.push_back({solved.problem.load_cases[k].name, numbers(peaks.derived.value), numbers(at),
                    numbers(peaks.highest.value)});
  }
  return rows;
}

report::Surface surface_of(const Mesh& mesh, const FemResult& result) {
  report::Surface surface{mesh.points, {}, {}, mesh.dimension() == 3};
  for (const CellBlock& block : visible_faces(mesh, result)) {
    if (dimension_of(block.element) != 2) continue;
    const int size = nodes_of(block.element);
    const int corners = size == 3 || size == 6 ? 3 : 4;
    std::vector<int> outline;
    for (int c = 0; c < corners; ++c) {
      outline.push_back(c);
      if (size > corners) outline.push_back(corners + c);
    }
    surface.polygons.push_back({block.nodes, size, outline});
  }
  return surface;
}

/// All ranks make the same calls, and the first gets the fields.
class Views {
 public:
  Views(const Solved& solved, const Communicator& ranks)
      : view{surface_of(solved.mesh, solved.result)}, mesh_(solved.mesh), ranks_(ranks) {}

  void add_state(const FemState& state, Physics physics, const std::string& when) {
    FemPicture picture = picture_of(mesh_, state, physics, ranks_);
    std::vector<double>& field = picture.field;
    std::vector<double>& derived =
        picture.unaveraged.empty() ? picture.derived : picture.unaveraged;
    if (components_of(physics) == 1) {
      view.fields.push_back(
          {(physics == Physics::heat ? "Temperature" : "Solution") + when, std::move(field)});
      view.fields.push_back({"Flux magnitude" + when, std::move(derived), -1, true});
      return;
    }
    const int motion = add_motion(state, physics, false);
    view.fields.push_back({"Von Mises stress" + when, std::move(derived), motion, true});
    view.fields.push_back({"Displacement magnitude" + when, std::move(field), motion});
    if (!state.plastic_strain.empty())
      view.fields.push_back({"Plastic strain" + when,
                             at_nodes_of(mesh_, state, state.plastic_strain, 1, ranks_), motion});
  }

  void add_modes(const Solved& solved) {
    const std::vector<Mode>& modes = solved.result.modes;
    const bool buckles = solved.problem.analysis.type == AnalysisType::buckling;
    const auto first =
        std::min<std::size_t>(std::ranges::count(modes, 0.0, &Mode::eigenvalue), modes.size() - 1);
    for (std::size_t j = first; j < std::min(modes.size(), first + most_views); ++j) {
      const std::string value = buckles ? "factor " + numbers(modes[j].eigenvalue)
                                        : "frequency " + numbers(modes[j].frequency);
      if (components_of(solved.problem.physics) == 1) {
        view.fields.push_back(
            {fmt::format("Mode {}, {}", j + 1, value),
             at_nodes_of(mesh_, modes[j].shape, modes[j].shape.values, 1, ranks_)});
        continue;
      }
      view.fields.push_back({fmt::format("Mode {}, {}", j + 1, value),
                             {},
                             add_motion(modes[j].shape, solved.problem.physics, true)});
    }
  }

  report::BodyView view;

 private:
  int add_motion(const FemState& state, Physics physics, bool swings) {
    view.motions.push_back(
        {at_nodes_of(mesh_, state, state.values, components_of(physics), ranks_), swings});
    return static_cast<int>(view.motions.size()) - 1;
  }

  const Mesh& mesh_;
  const Communicator& ranks_;
};

report::BodyView views_of(const Solved& solved, const Communicator& ranks) {
  const auto& [mesh, problem, options, result, prefix, title] = solved;
  const AnalysisType type = result.stopped_short ? AnalysisType::statics : problem.analysis.type;
  const bool modes_lead = type == AnalysisType::modes || type == AnalysisType::buckling;
  Views views(solved, ranks);
  if (modes_lead) views.add_modes(solved);
  if (type == AnalysisType::dynamic)
    views.add_state(result.peak_state, problem.physics,
                    fmt::format(" at t = {:g}", result.peak_state.time));
  const std::string when =
      problem.time                     ? fmt::format(" at t = {:g}", result.state.time)
      : type == AnalysisType::harmonic ? fmt::format(" at the frequency {:g}", result.state.time)
      : problem.load_cases.empty()     ? ""
                                       : " in " + problem.load_cases[result.governing_case].name;
  if (type != AnalysisType::modes) views.add_state(result.state, problem.physics, when);
  for (int k = 0; k < std::min<int>(most_views, static_cast<int>(result.load_cases.size())); ++k) {
    if (k != result.governing_case)
      views.add_state(result.load_cases[k].state, problem.physics,
                      " in " + problem.load_cases[k].name);
  }
  for (std::size_t k = 0; k + 1 < std::min(most_views, result.load_steps.size()); ++k)
    views.add_state(result.load_steps[k].state, problem.physics,
                    " after " + problem.load_steps[k].name);
  if (!result.temperature.empty())
    views.view.fields.push_back(
        {"Temperature", at_nodes_of(mesh, result.state, result.temperature, 1, ranks)});
  if (!modes_lead) views.add_modes(solved);
  for (const auto& [at, direction, load] : result.marks)
    views.view.marks.push_back({at, direction, load});
  return std::move(views.view);
}

}  // namespace

void draw_result(run::Job& job, const Solved& solved) {
  const auto& [mesh, problem, options, result, prefix, title] = solved;
  report::BodyView view = views_of(solved, job.communicator);
  const bool modes_alone = problem.analysis.type == AnalysisType::modes && !result.stopped_short;
  const std::vector<double> shape =
      modes_alone ? picture_of(mesh, result.state, problem.physics, job.communicator).field
                  : std::vector<double>();
  if (!job.leads()) return;
  if (!modes_alone) job.report.add_wide_table(title + "In brief", brief(job.results, problem));
  if (!result.load_cases.empty())
    job.report.add_wide_table(title + "Load cases", case_rows(solved));
  if (modes_alone)
    job.report.add_wide_table(
        title + "Natural frequencies",
        mode_rows(result, components_of(problem.physics) == 1 ? 0 : mesh.dimension()));
  const auto still =
      std::ranges::find_if(view.fields, [](const auto& field) { return !field.values.empty(); });
  view.surface.values = modes_alone ? shape : still->values;
  job.report.add_wide_figure(title + "The body", report::draw(view),
                             view.surface.solid ? "Drag to turn it, drag with Shift to move it, "
                                                  "and scroll to zoom. Marks show through the body."
                                                : "Drag to move it, and scroll to zoom.");
}

}  // namespace sheaf::drivers::fem
