#include <cmath>

#include <fmt/format.h>

#include "problems/gp/gp.hpp"
#include "report/chart.hpp"
#include "report/heat_map.hpp"

namespace sheaf::drivers::gp {
namespace {

using Range = std::array<double, 2>;

/// Of the data and of all that is predicted.
Range range_of(const Request& request, std::size_t input) {
  auto [low, high] = std::ranges::minmax(request.study.data.inputs[input]);
  for (const std::optional<Places>* places : {&request.predict, &request.test}) {
    if (!*places) continue;
    low = std::min(low, std::ranges::min((*places)->data.inputs[input]));
    high = std::max(high, std::ranges::max((*places)->data.inputs[input]));
  }
  return low < high ? Range{low, high} : Range{low - 1, high + 1};
}

std::vector<double> interval(std::vector<double> deviations) {
  for (double& value : deviations) value *= 1.96;
  return deviations;
}

void draw_curve(run::Job& job, const Request& request, GaussianProcess& process,
                const GpSamples& samples) {
  const Study& study = request.study;
  const GpPoints x = make_gp_grid({range_of(request, 0)}, {1000});
  const GpPrediction fit = process.predict(x, {}, job.monitor());
  report::Chart chart{study.data.input_names[0], study.modelled_name()};
  chart.series = {{.name = "mean", .x = x[0], .y = fit.mean, .spread = interval(fit.std)},
                  {.name = "data",
                   .x = study.data.inputs[0],
                   .y = study.modelled(study.data.target),
                   .points = true}};
  if (request.test) {
    chart.series.push_back({.name = "test",
                            .x = request.test->data.inputs[0],
                            .y = study.modelled(request.test->data.target),
                            .points = true});
  }
  if (!samples.draws.empty() && std::ranges::is_sorted(request.predict->data.inputs[0])) {
    chart.series.push_back(
        {"first sample", request.predict->data.inputs[0], samples.draws[0], true});
  }
  job.report.add_figure("Fit", report::draw(chart),
                        "The band should hold 95% of new observations.");
}

void draw_maps(run::Job& job, const Request& request, GaussianProcess& process,
               const GpPrediction& predicted) {
  const GpData& data = request.study.data;
  std::vector<Range> ranges{range_of(request, 0), range_of(request, 1)};
  std::vector<std::int64_t> counts;
  GpPrediction own;
  const std::optional<Places>& asked = request.predict;
  const bool fine_grid = asked && !asked->grid.empty() && std::ranges::min(asked->grid) >= 20;
  if (fine_grid) {
    counts = asked->grid;
    for (const int d : {0, 1})
      ranges[d] = {asked->data.inputs[d].front(), asked->data.inputs[d].back()};
  } else {
    // A point costs N^2, so the picture is held to about the cost of one gradient.
    const auto n = static_cast<double>(data.target.size());
    counts.assign(2, std::lround(std::min(std::sqrt(std::max(n, 2e9 / n / n)), 120.0)));
    own = process.predict(make_gp_grid(ranges, counts), {}, job.monitor());
  }
  if (!job.leads()) return;
  const auto add = [&](const std::string& heading, const std::vector<double>& values) {
    job.report.add_figure(
        heading + request.study.modelled_name(),
        report::draw(report::HeatMap{data.input_names[0], data.input_names[1], ranges[0], ranges[1],
                                     static_cast<int>(counts[0]), static_cast<int>(counts[1]),
                                     values, data.inputs[0], data.inputs[1]}),
        "The dots are the data's places.");
  };
  add("Mean of ", fine_grid ? predicted.mean : own.mean);
  add("Standard deviation of a new ", fine_grid ? predicted.std : own.std);
}

}  // namespace

void draw_fit(run::Job& job, const Request& request, GaussianProcess& process,
              const Predicted& predicted) {
  if (!job.draws) return;
  const std::size_t inputs = request.study.data.inputs.size();
  if (inputs == 1) draw_curve(job, request, process, predicted.samples);
  if (inputs == 2) draw_maps(job, request, process, predicted.prediction);
}

void draw_against_observed(run::Job& job, const Study& study, const std::string& heading,
                           const std::vector<double>& observed, const GpPrediction& prediction) {
  if (!job.draws) return;
  const auto [low, high] = std::ranges::minmax(observed);
  report::Chart chart{"observed " + study.modelled_name(), "predicted"};
  chart.series = {{.name = "rows", .x = observed, .y = prediction.mean, .points = true},
                  {"equal", {low, high}, {low, high}, true}};
  const GpScores scores = score_gp(prediction, observed);
  job.report.add_figure(heading, report::draw(chart),
                        fmt::format("The RMSE is {:.4g}, and {:.1f}% lie in their 95% intervals.",
                                    scores.rmse, 100 * scores.coverage));
}

void draw_training(run::Job& job, const GpTraining& training) {
  if (!job.draws || training.iterations == 0) return;
  report::Chart chart{"iteration", "log marginal likelihood"};
  for (const std::vector<double>& history : training.histories) {
    report::Series& series = chart.series.emplace_back();
    if (training.histories.size() <= 6) series.name = fmt::format("start {}", chart.series.size());
    series.y = history;
    while (series.x.size() < history.size())
      series.x.push_back(static_cast<double>(series.x.size()));
  }
  job.report.add_figure("Training", report::draw(chart), "The best of the starts is kept.");
}

}  // namespace sheaf::drivers::gp
