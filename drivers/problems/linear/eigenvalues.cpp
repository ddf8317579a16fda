#include "problems/linear/linear.hpp"
#include "problems/solver_section.hpp"
#include "report/chart.hpp"

namespace sheaf::drivers::linear {
namespace {

using input::Value;

EigenRequest read_request(const Value& eigenvalues) {
  const Value& which = eigenvalues["which"];
  const auto count = static_cast<int>(eigenvalues["count"].integer());
  if (which.has("near")) return {count, Which::nearest, which["near"].real()};
  return {count, which.text() == "largest" ? Which::largest : Which::smallest};
}

/// Their defaults pass, since a recorded input spells those out.
void refuse_keys_of_systems(const Value& input, const LinearOptions& linear) {
  const Value& solver = input["solver"];
  for (const auto& [key, usual] :
       {std::pair("method", "auto"), std::pair("preconditioner", "jacobi"),
        std::pair("precision", "double")}) {
    if (solver[key].text() != usual)
      solver[key].fail("this is for a system; see 'method' in 'eigenvalues'");
  }
  const char* cause = "this is for a system, not for eigenvalues";
  if (linear.solver.restart != SolverOptions{}.restart) solver["restart"].fail(cause);
  if (linear.storage != Storage::automatic) input["matrix"]["storage"].fail(cause);
  if (linear.reorder == Reorder::rcm) input["matrix"]["reorder"].fail(cause);
}

EigenOptions read_options(const Value& input, const LinearOptions& linear) {
  refuse_keys_of_systems(input, linear);
  EigenOptions options{.method = eigen_method_names().value(input["eigenvalues"]["method"].text()),
                       .tolerance = linear.solver.tolerance,
                       .modes = linear.modes,
                       .communicator = linear.communicator};
  if (input["solver"].given("max_iterations"))
    options.max_iterations = linear.solver.max_iterations;
  return options;
}

SparseArrays as_arrays(const CsrSpans& a) { return {a.row_offsets, a.columns, a.values}; }

/// Calls work(solver, request).
template <class Work>
auto with_solver(run::Job& job, const Inputs& inputs, const Work& work) {
  const EigenOptions options = read_options(job.input, inputs.options);
  job.implied["solver"]["max_iterations"] = options.max_iterations;
  const auto run = [&] {
    const auto* read = std::get_if<CsrSpans>(&inputs.problem.matrix);
    const CsrArrays made = read != nullptr ? CsrArrays() : to_csr_arrays(inputs.problem.matrix);
    EigenSolver solver(job.space(), as_arrays(read != nullptr ? *read : made.spans()),
                       as_arrays(inputs.mass), options);
    return work(solver, read_request(job.input["eigenvalues"]));
  };
  return blaming(job.input, run, matrix_origin(job.input));
}

void record_plan(run::Job& job, const EigenPlan& plan) {
  job.results.update({{"rows", plan.rows},
                      {"nonzeros", plan.nonzeros},
                      {"memory_bytes", static_cast<std::int64_t>(plan.bytes)}});
}

void draw_spectrum(run::Job& job, const std::vector<double>& values) {
  job.report.add_figure(
      "Spectrum",
      report::draw(report::Chart{"number", "eigenvalue", false, {report::sequence("", values)}}),
      "In rising order, each as often as it is repeated.");
}

}  // namespace

void check_eigenvalues(run::Job& job) {
  record_plan(job,
              with_solver(job, Inputs(job), [](EigenSolver& solver, const EigenRequest& request) {
                return solver.plan(request);
              }));
}

void find_eigenvalues(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const Inputs inputs(job);
  job.timings.read = watch.lap();
  EigenResult result =
      with_solver(job, inputs, [&](EigenSolver& solver, const EigenRequest& request) {
        return solver.solve(request, {}, job.monitor());
      });
  job.timings.solve = result.seconds;
  job.timings.setup = watch.lap() - result.seconds;
  job.failure = result.failure;
  if (!job.leads()) return;

  job.results.update({{"converged", result.converged},
                      {"eigenvalues", result.eigenvalues},
                      {"residuals", result.residuals},
                      {"confirmed", result.confirmed},
                      {"iterations", result.iterations},
                      {"method", eigen_method_names().name(result.method)}});
  if (!result.reason.empty()) job.results["method_reason"] = result.reason;
  record_plan(job, result.plan);
  job.note_all(result.notes);
  if (!result.converged) return;
  if (job.draws && result.eigenvalues.size() > 1) draw_spectrum(job, result.eigenvalues);
  const std::int64_t rows = result.plan.rows;
  if (outputs.has_folder()) {
    if (inputs.options.keep_solution) {
      formats::write_dense_matrix(outputs.stage(matrix_file_name(job, "eigenvectors")), rows,
                                  result.eigenvectors, {.progress = job.file_progress("write")});
    }
    write_matrix(job, outputs, inputs.problem.matrix, true);
  }
  if (outputs.kept != nullptr && inputs.options.keep_solution) {
    outputs.kept->arrays["eigenvectors"] = {
        std::move(result.eigenvectors), {rows, std::ssize(result.eigenvalues)}, {1, rows}};
  }
  job.timings.write = watch.seconds();
}

}  // namespace sheaf::drivers::linear
