#include <cmath>
#include <random>

#include <fmt/format.h>

#include "problems/gp/gp.hpp"
#include "report/chart.hpp"

namespace sheaf::drivers::gp {
namespace {

constexpr std::size_t most_dots = 20000;  // a chart thins them further

std::vector<double> interval(std::vector<double> deviations) {
  for (double& value : deviations) value *= 1.96;
  return deviations;
}

void draw_curve(run::Job& job, const Request& request, GaussianProcess& process,
                const GpSamples& samples) {
  const Study& study = request.study;
  const Range range = range_of(request, 0);
  const Shown shown(study, 0, range);
  const GpPoints x = make_gp_grid({range}, {1000});
  const GpPrediction fit = process.predict(x, {}, job.monitor());
  report::Chart chart{shown.label, study.modelled_name()};
  chart.series = {{.name = "mean", .x = shown(x[0]), .y = fit.mean, .spread = interval(fit.std)}};
  const auto add_rows = [&](const char* name, const GpData& rows) {
    chart.series.push_back({.name = name,
                            .x = shown(thinned(rows.inputs[0], most_dots)),
                            .y = study.modelled(thinned(rows.target, most_dots)),
                            .points = true});
  };
  add_rows("data", study.data);
  if (request.test) add_rows("test", request.test->data);
  if (!samples.draws.empty() && std::ranges::is_sorted(request.predict->data.inputs[0])) {
    chart.series.push_back(
        {"first sample", shown(request.predict->data.inputs[0]), samples.draws[0], true});
  }
  job.report.add_figure("Fit", report::draw(chart), "The band should hold 95% of new observations.",
                        report::Place::main);
}

}  // namespace

Range range_of(const Request& request, std::size_t input) {
  const GpInputKind kind = formats::kind_of(request.study.data, input);
  Range range = formats::input_range(request.study.data.inputs[input], kind);
  for (const std::optional<Places>* places : {&request.predict, &request.test}) {
    if (!*places) continue;
    const auto [low, high] = formats::input_range((*places)->data.inputs[input], kind);
    const double turns = kind == GpInputKind::longitude
                             ? 360 * std::round((range[0] + range[1] - low - high) / 720)
                             : 0;
    range = {std::min(range[0], low + turns), std::max(range[1], high + turns)};
  }
  if (!(range[0] < range[1])) range = {range[0] - 1, range[1] + 1};
  if (kind == GpInputKind::latitude) return {std::max(range[0], -90.0), std::min(range[1], 90.0)};
  return kind == GpInputKind::longitude && range[1] - range[0] > 360 ? Range{-180, 180} : range;
}

std::vector<double> thinned(std::span<const double> values, std::size_t most) {
  if (values.size() <= most) return {values.begin(), values.end()};
  const double step = static_cast<double>(values.size()) / static_cast<double>(most);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each column gets the same rows
  std::vector<double> kept(most);
  for (std::size_t k = 0; k < most; ++k) {
    // Anywhere in its stretch, since a fixed stride would pick stripes out of gridded rows.
    const double within = static_cast<double>(random() % 1024) / 1024;
    kept[k] = values[static_cast<std::size_t>((static_cast<double>(k) + within) * step)];
  }
  return kept;
}

Shown::Shown(const Study& study, std::size_t input, const Range& range)
    : label(study.data.input_names[input]) {
  const GpInputKind kind = formats::kind_of(study.data, input);
  if (kind == GpInputKind::longitude) middle = (range[0] + range[1]) / 2;
  if (kind != GpInputKind::date) return;
  origin = std::floor(std::min(range[0], range[1]));
  label += ", in days from " + formats::input_text(study, input, origin);
}

std::vector<double> Shown::operator()(std::vector<double> values) const {
  for (double& value : values)
    value = middle ? *middle + std::remainder(value - *middle, 360) : value - origin;
  return values;
}

void draw_fit(run::Job& job, const Request& request, GaussianProcess& process,
              const Predicted& predicted) {
  if (!job.draws) return;
  const Study& study = request.study;
  if (study.data.inputs.size() == 1 && formats::kind_of(study.data, 0) != GpInputKind::category)
    draw_curve(job, request, process, predicted.samples);
  draw_maps(job, request, process, predicted.prediction);
}

void draw_variogram(run::Job& job, const Study& study, const GpVariogram& variogram) {
  if (!job.draws || variogram.distance.size() < 2) return;
  using Unit = GpVariogram::Unit;
  std::vector<double> distance = variogram.distance;
  const bool far = variogram.unit == Unit::metres && distance.back() >= 5000;
  for (double& value : distance) value /= far ? 1000 : 1;
  report::Chart chart{far                              ? "distance in km"
                      : variogram.unit == Unit::metres ? "distance in m"
                      : variogram.unit == Unit::inputs ? "distance"
                                                       : "distance in length scales",
                      "semivariance of " + study.modelled_name()};
  chart.from_zero = true;
  chart.series = {{.name = "data", .x = distance, .y = variogram.empirical, .points = true},
                  {.name = "model", .x = distance, .y = variogram.model}};
  job.report.add_figure("Variogram", report::draw(chart),
                        "Half the mean squared difference of pairs of residuals about the mean. "
                        "Even a true model can miss it at long distances.");
}

void draw_against_observed(run::Job& job, const Study& study, const std::string& heading,
                           const std::vector<double>& observed, const GpPrediction& prediction,
                           const GpScores& scores) {
  if (!job.draws) return;
  const auto [low, high] = std::ranges::minmax(observed);
  report::Chart chart{"observed " + study.modelled_name(), "predicted"};
  chart.series = {{.name = "rows",
                   .x = thinned(observed, most_dots),
                   .y = thinned(prediction.mean, most_dots),
                   .points = true},
                  {"perfect prediction", {low, high}, {low, high}, true}};
  job.report.add_figure(heading, report::draw(chart),
                        fmt::format("The RMSE is {:.4g}, and {:.1f}% lie in their 95% intervals.",
                                    scores.rmse, 100 * scores.coverage),
                        report::Place::main);
}

void draw_training(run::Job& job, const GpTraining& training) {
  if (!job.draws || training.iterations == 0) return;
  report::Chart chart{"iteration", "log marginal likelihood"};
  for (const std::vector<double>& history : training.histories) {
    report::Series& series = chart.series.emplace_back();
    if (training.histories.size() > 1 && training.histories.size() <= 6)
      series.name = fmt::format("start {}", chart.series.size());
    series.y = history;
    while (series.x.size() < history.size())
      series.x.push_back(static_cast<double>(series.x.size()));
  }
  job.report.add_figure("Course of the training", report::draw(chart),
                        training.histories.size() > 1 ? "The best of the starts is kept." : "",
                        training.converged ? report::Place::folded : report::Place::body);
}

}  // namespace sheaf::drivers::gp
