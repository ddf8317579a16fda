#include "sheaf/solvers/gp/detail/minimize.hpp"

#include <array>
#include <limits>
#include <stdexcept>
#include <string>

#include "sheaf/kernels/detail/collectives.hpp"

// The Fortran library has no header. The last two arguments are the lengths of its strings.
extern "C" void setulb_(const int* n, const int* m, double* x, const double* lower,
                        const double* upper, const int* bounded, double* f, double* g,
                        const double* factr, const double* pgtol, double* wa, int* iwa, char* task,
                        const int* iprint, char* csave, int* lsave, int* isave, double* dsave,
                        std::size_t task_length, std::size_t csave_length);

namespace sheaf::detail {

void minimize(const BoundedProblem& problem, std::vector<double> x, int max_iterations,
              double tolerance, const Communicator& ranks) {
  const auto n = static_cast<int>(x.size());
  constexpr int m = 20;  // steps remembered; they cost nothing beside an evaluation
  constexpr int silent = -1;
  constexpr int on_both_sides = 2;
  const std::vector<int> bounded(n, on_both_sides);
  const double factr = tolerance / std::numeric_limits<double>::epsilon();
  std::vector<double> gradient(n);
  std::vector<double> wa(2 * m * n + 5 * n + 11 * m * m + 8 * m);
  std::vector<int> iwa(3 * x.size());
  std::array<int, 4> lsave{};
  std::array<int, 44> isave{};
  std::array<double, 29> dsave{};
  std::string csave(60, ' ');
  std::string task = "START" + std::string(55, ' ');
  double value = 0;
  for (int iterations = 0; iterations < max_iterations;) {
    if (ranks.rank() == 0) {
      setulb_(&n, &m, x.data(), problem.lower.data(), problem.upper.data(), bounded.data(), &value,
              gradient.data(), &factr, &tolerance, wa.data(), iwa.data(), task.data(), &silent,
              csave.data(), lsave.data(), isave.data(), dsave.data(), task.size(), csave.size());
    }
    broadcast(ranks, task);
    broadcast(ranks, x);
    if (task.starts_with("FG")) {
      value = problem.evaluate(x, gradient);
    } else if (task.starts_with("NEW_X")) {
      problem.on_iteration(value);
      ++iterations;
    } else if (task.starts_with("ERROR")) {
      throw std::logic_error("L-BFGS-B: " + task);
    } else {
      return;  // converged, or rounding leaves no step downhill
    }
  }
}

}  // namespace sheaf::detail
