#pragma once

#include <map>

#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/detail/scaled_data.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// A model's parameters as one list: validated, named, and with starting values and bounds.
class ParameterSet {
 public:
  static constexpr std::size_t most_factors = 1024;  ///< Of the kernel, once multiplied out.

  /// Throws GpModelError.
  ParameterSet(GpModel model, const ScaledData& data);
  ParameterSet(const ParameterSet&) = delete;  // it points into its own model
  ParameterSet& operator=(const ParameterSet&) = delete;
  ~ParameterSet() = default;

  [[nodiscard]] const GpModel& model() const { return model_; }
  [[nodiscard]] const std::vector<GpParameterValue>& list() const { return list_; }
  [[nodiscard]] std::vector<double> values() const;
  void set(std::span<const double> values);

  /// The slots of the lengths whose starting values are only a guess at the data's smoothness.
  [[nodiscard]] const std::vector<int>& guessed_lengths() const { return guessed_lengths_; }

  [[nodiscard]] const FlatKernel& kernel() const { return kernel_; }
  [[nodiscard]] double noise() const;

 private:
  using Products = std::vector<std::vector<KernelFactor>>;

  /// What a term should start from if it says nothing itself.
  struct Start {
    double variance;
    double shortening;  ///< Terms of a sum start at different lengths, or they could never part.
    bool needs_variance;
  };

  Products add_kernel(GpKernel& kernel, const Start& start);
  Products add_sum(GpKernel& sum, const Start& start);
  Products add_product(GpKernel& product, Start start);
  Products add_child(GpKernel& parent, std::size_t index, const Start& start);
  KernelFactor add_term(GpKernel& term, const Start& start);
  void check_term(GpKernel& term) const;
  void add_axes(GpKernel& term, const std::string& name, double shortening);
  int add_parameter(GpParameter& parameter, const std::string& name, double typical, double reach);
  std::string claim_name(const GpKernel& kernel);
  [[nodiscard]] double typical_length(const GpKernel& term, std::size_t index) const;
  [[nodiscard]] double magnitude(const GpKernel& term) const;
  [[noreturn]] void fail(const std::string& cause) const;

  GpModel model_;
  const ScaledData& data_;
  std::vector<GpParameterValue> list_;
  std::vector<GpParameter*> sources_;
  std::vector<int> guessed_lengths_;
  FlatKernel kernel_;
  std::map<std::string, int> names_;
  GpModelError::Part part_ = GpModelError::Part::kernel;
  std::vector<int> path_;
};

/// The period of the strongest cycle in y(x), of those that repeat at least three times.
[[nodiscard]] double strongest_period(std::span<const double> x, std::span<const double> y);

}  // namespace sheaf::detail
