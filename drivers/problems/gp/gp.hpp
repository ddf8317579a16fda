#pragma once

#include <optional>

#include "run/checkpoint.hpp"
#include "run/job.hpp"
#include "sheaf/formats/gp_file.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::drivers {

run::Problem gp_problem();

namespace gp {

std::vector<input::Key> keys();
const input::Names<GpKernel::Type>& kernel_names();
const input::Names<GpScaling>& scaling_names();
const input::Names<GpMean>& mean_names();
const input::Names<GpTransform>& transform_names();
const input::Names<GpFactorization>& factorization_names();

struct Study : formats::GpFile {
  /// The target as it is predicted: its logarithm, if that is what is modelled.
  [[nodiscard]] std::vector<double> modelled(std::vector<double> target) const {
    return modelled_target(model, std::move(target));
  }
  [[nodiscard]] std::string modelled_name() const;
};

/// Where predictions are wanted.
struct Places {
  GpData data;                     ///< With a target only for a test.
  std::vector<std::int64_t> grid;  ///< Counts along each input, if they form a grid.

  [[nodiscard]] std::int64_t size() const { return std::ssize(data.inputs[0]); }
};

struct Request {
  Study study;
  std::optional<Places> predict;
  std::optional<Places> test;
};

GpOptions read_options(const run::Job& job);
/// Reads the input and its files, and records the numbers of rows.
Request read_request(run::Job& job);

/// Nothing if the input asks for no training.
std::optional<GpTrainingOptions> read_training(const input::Value& input);
GpTraining train(run::Job& job, GaussianProcess& process, GpTrainingOptions options,
                 run::Checkpoint& checkpoint);

struct Predicted {
  GpPrediction prediction;
  GpSamples samples;
};

/// The fit along one input or over two; nothing for more.
void draw_fit(run::Job& job, const Request& request, GaussianProcess& process,
              const Predicted& predicted);
void draw_against_observed(run::Job& job, const Study& study, const std::string& heading,
                           const std::vector<double>& observed, const GpPrediction& prediction);
void draw_training(run::Job& job, const GpTraining& training);

}  // namespace gp
}  // namespace sheaf::drivers
