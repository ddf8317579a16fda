#pragma once

#include "sheaf/solvers/eigen/detail/pencil.hpp"

namespace sheaf::detail {

/// Chooses a method for a pencil, runs it, and judges what it finds.
template <class Exec>
class EigenSearch {
 public:
  EigenSearch(const Exec& exec, PencilParts<Exec> parts, const EigenOptions& options);
  EigenSearch(const EigenSearch&) = delete;
  EigenSearch& operator=(const EigenSearch&) = delete;

  /// Sets the first method and its reason, and returns the bytes that it needs.
  double choose(const EigenRequest& request, EigenResult& result);

  /// After `choose`. Sets the outcome and the eigenvalues, and returns this rank's rows of the
  /// eigenvectors as the first columns. Throws EigenBreakdown.
  MultiVector<Exec> run(const EigenRequest& request, const Monitor& monitor, EigenResult& result);

  Pencil<Exec> pencil;

 private:
  FactorSize factor_size();
  [[nodiscard]] double lobpcg_step_cost(const EigenRequest& request) const;
  bool lanczos_within(const EigenRequest& request, double budget);
  double require_room(const EigenRequest& request, EigenMethod method);
  EigenPairs<Exec> search(const EigenRequest& request, const Monitor& monitor, EigenResult& result);
  EigenPairs<Exec> dense(const EigenRequest& request);
  void judge(const EigenRequest& request, const EigenPairs<Exec>& found, EigenResult& result) const;

  EigenOptions options_;
  SparseFactor sizing_;
  FactorProspects factors_;
};

}  // namespace sheaf::detail
