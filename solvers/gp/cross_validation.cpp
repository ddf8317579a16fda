#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/gp/detail/state.hpp"

namespace sheaf::detail {
namespace {

/// 0 to count - 1, shuffled. The standard fixes the generator's bits, but not std::shuffle's use.
std::vector<std::int64_t> shuffled(std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = count; i > 1; --i) std::swap(order[i - 1], order[random() % i]);
  return order;
}

/// Groups go from the largest down, each to the fold that has the fewest rows so far.
GpCrossValidation deal(const GpFolds& folds, std::int64_t rows) {
  std::vector<std::int64_t> names = folds.groups;
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const auto group_of = [&](std::int64_t row) {
    return names.empty() ? row : std::ranges::lower_bound(names, folds.groups[row]) - names.begin();
  };
  std::vector<std::int64_t> sizes(names.empty() ? rows : std::ssize(names));
  for (std::int64_t i = 0; i < rows; ++i) ++sizes[group_of(i)];
  require(sizes.size() > 1, "cross-validation needs at least two rows, in different groups");
  std::vector<std::int64_t> order = shuffled(std::ssize(sizes), folds.seed);
  if (!names.empty())
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t g) { return sizes[g]; });

  GpCrossValidation dealt;
  dealt.folds = static_cast<int>(std::min<std::int64_t>(folds.count, std::ssize(sizes)));
  std::vector<std::int64_t> filled(dealt.folds);
  std::vector<int> fold_of(sizes.size());
  for (const std::int64_t group : order) {
    const auto emptiest = std::ranges::min_element(filled);
    fold_of[group] = static_cast<int>(emptiest - filled.begin());
    *emptiest += sizes[group];
  }
  for (std::int64_t i = 0; i < rows; ++i) dealt.fold.push_back(fold_of[group_of(i)]);
  return dealt;
}

/// Writes the mean and the function's variance of each row of a fold that the others can predict.
void predict_fold(GpState& state, const std::vector<int>& folds, int fold,
                  GpPosterior::Moments& all, const Monitor& monitor) {
  const ScaledData& data = state.data();
  std::vector<std::int64_t> kept;
  std::vector<std::int64_t> held;
  for (std::int64_t i = 0; i < data.rows(); ++i) (folds[i] == fold ? held : kept).push_back(i);
  const ScaledData others = data.only(kept);
  std::optional<MeanBasis> basis;
  try {
    basis.emplace(others, state.parameters().model());
  } catch (const GpModelError&) {
    return;
  }
  std::erase_if(held, [&](std::int64_t i) { return basis->unknown_category(data.inputs, i) >= 0; });
  if (held.empty()) return;
  const GpPosterior::Moments found =
      state.posterior_given(others, *basis)->predict(data.only(held).inputs, monitor);
  for (std::size_t k = 0; k < held.size(); ++k) {
    if (!std::isfinite(found.mean[k] + found.variance[k]))
      throw GpNumericsError("cross-validation overflows; scale the data");
    all.mean[held[k]] = found.mean[k];
    all.variance[held[k]] = found.variance[k];
  }
}

}  // namespace

GpCrossValidation cross_validate(GpState& state, const GpFolds& folds, const Monitor& monitor) {
  const ScaledData& data = state.data();
  require(folds.count >= 2, "cross-validation needs at least 2 folds", folds.count);
  require(folds.groups.empty() || std::ssize(folds.groups) == data.rows(),
          "give a group for each row, or none");
  GpCrossValidation result = deal(folds, data.rows());
  GpPosterior::Moments all{
      std::vector<double>(data.rows(), NAN), std::vector<double>(data.rows(), NAN), {}};
  for (int fold = 0; fold < result.folds; ++fold) {
    predict_fold(state, result.fold, fold, all, [&](const Progress& /*step*/) {
      return !monitor || monitor({"cross-validate", static_cast<double>(fold) / result.folds});
    });
  }
  for (std::int64_t i = 0; i < data.rows(); ++i) {
    append(result.prediction, data.target_scale, all.mean[i], all.variance[i],
           data.noise[i] + state.parameters().noise());
  }
  Notes& notes = result.prediction.notes;
  if (result.folds < folds.count) {
    notes.push_back({"fewer_folds", "cross_validation has " + std::to_string(result.folds) +
                                        " folds, one for each " +
                                        (folds.groups.empty() ? "row" : "group")});
  }
  if (const auto unknown =
          std::ranges::count_if(all.mean, [](double m) { return std::isnan(m); })) {
    notes.push_back(
        {"unsettled_rows", "cross_validation leaves out " + std::to_string(unknown) +
                               " of its rows, where the other folds cannot settle the mean"});
  }
  return result;
}

}  // namespace sheaf::detail
