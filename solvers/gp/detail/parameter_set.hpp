#pragma once

#include <map>

#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/detail/survey.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// A model's parameters as one list: validated, named, and with starting values and bounds.
class ParameterSet {
 public:
  static constexpr int most_terms = 256;

  /// Throws GpModelError.
  ParameterSet(GpModel model, const ScaledData& data, const MeanBasis& basis);
  ParameterSet(const ParameterSet&) = delete;  // it points into its own model
  ParameterSet& operator=(const ParameterSet&) = delete;
  ~ParameterSet() = default;

  [[nodiscard]] const GpModel& model() const { return model_; }
  [[nodiscard]] const std::vector<GpParameterValue>& list() const { return list_; }
  [[nodiscard]] std::vector<double> values() const;
  void set(std::span<const double> values);

  /// The slots of the lengths whose starting values are only a guess at the data's smoothness.
  [[nodiscard]] const std::vector<int>& guessed_lengths() const { return guessed_lengths_; }
  /// The distance between neighbouring rows, as a share of those starting values.
  [[nodiscard]] double spacing() const { return survey_.spacing; }
  /// Where a start puts the parameters if it takes all that it can from the data, and gives the
  /// noise this share of the target's scatter. Periods and fixed ones keep their `values`.
  [[nodiscard]] std::vector<double> fresh_start(std::vector<double> values,
                                                double noise_share) const;
  /// A length that is not fixed, of a term that falls with distance.
  struct Length {
    int slot;
    double unresolved;  ///< Below this, the term no longer relates a row to its neighbours.
    double local;       ///< A start within the clusters of its inputs; 0 if they have none.
  };
  [[nodiscard]] const std::vector<Length>& free_lengths() const { return free_lengths_; }
  /// How much more the likelihood feels a slot's logarithm than most: a period's number of cycles.
  [[nodiscard]] double stiffness(std::size_t slot) const;

  [[nodiscard]] const FlatKernel& kernel() const { return kernel_; }
  [[nodiscard]] double noise() const;

 private:
  /// What a term should start from if it says nothing itself.
  struct Start {
    double variance;
    double shortening;  ///< Terms of a sum start at different lengths, or they could never part.
    bool needs_variance;
  };

  void add_kernel(GpKernel& kernel, const Start& start);
  void add_sum(GpKernel& sum, const Start& start);
  void add_product(GpKernel& product, Start start);
  void add_child(GpKernel& parent, std::size_t index, const Start& start);
  void add_term(GpKernel& term, const Start& start);
  void add_step(KernelStep step);
  int open(GpKernel::Type type);
  void close(int opening);
  void check_term(GpKernel& term) const;
  void check_kinds(GpKernel& term) const;
  void check_length(const GpKernel& term, std::size_t index) const;
  void add_axes(GpKernel& term, const std::string& name, double shortening);
  void add_smoothness(GpKernel& term, const std::string& name, KernelStep& step);
  int add_parameter(GpParameter& parameter, const std::string& name, double typical, double reach);
  std::string claim_name(const GpKernel& kernel);
  [[nodiscard]] double typical_length(const GpKernel& term, std::size_t index,
                                      bool within_clusters = false) const;
  [[nodiscard]] std::string name_of(int input) const;
  [[nodiscard]] double magnitude(const GpKernel& term) const;
  [[noreturn]] void fail(const std::string& cause) const;

  GpModel model_;
  const ScaledData& data_;
  Survey survey_;
  std::vector<GpParameterValue> list_;
  std::vector<GpParameter*> sources_;
  std::vector<double> typical_;  ///< Of each slot, from the data; NaN for a period.
  std::vector<Length> free_lengths_;
  std::vector<int> guessed_lengths_;
  FlatKernel kernel_;
  std::map<std::string, int> names_;
  GpModelError::Part part_ = GpModelError::Part::kernel;
  std::vector<int> path_;
  int terms_ = 0;
  int depth_ = 0;
};

}  // namespace sheaf::detail
