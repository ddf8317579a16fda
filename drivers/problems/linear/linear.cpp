#include "problems/linear/linear.hpp"

#include <fmt/format.h>

#include "problems/solver_section.hpp"
#include "report/image.hpp"

namespace sheaf::drivers {
namespace {

using input::Value;
using linear::Inputs;

input::Origin matrix_origin(const Value& matrix) {
  return [&matrix](const DataError& error) {
    const std::vector<std::int64_t>& entry = error.position();
    if (entry.size() != 2 || matrix.has_objects()) return;
    const std::filesystem::path file = matrix["file"].path();
    throw formats::InputError(
        file, formats::find_matrix_entry(file, entry[0], entry[1]),
        fmt::format("{}; if the file holds one triangle, its header must say 'symmetric'",
                    error.what()));
  };
}

void record_plan(run::Job& job, const LinearPlan& plan) {
  job.results.update({{"rows", plan.rows},
                      {"nonzeros", plan.nonzeros},
                      {"right_hand_sides", plan.right_hand_sides},
                      {"storage", storage_names().name(plan.storage)},
                      {"reordered", plan.reordered},
                      {"half_bandwidth", plan.half_bandwidth},
                      {"given_half_bandwidth", plan.given_half_bandwidth},
                      {"diagonals", plan.diagonals},
                      {"memory_bytes", static_cast<std::int64_t>(plan.bytes)}});
}

void draw_matrix(run::Job& job, const LinearResult& result) {
  report::Image image{result.pattern_size, result.pattern_size};
  for (const std::uint8_t occupied : result.pattern) {
    image.pixels.push_back(occupied != 0 ? report::Colour{31, 111, 178} : report::Colour{});
  }
  job.report.add_figure("Matrix", report::draw(image),
                        fmt::format("Where the {} nonzeros of {} rows lie, in {} order.",
                                    result.plan.nonzeros, result.plan.rows,
                                    !result.plan.reordered         ? "the given"
                                    : job.communicator.size() == 1 ? "reverse Cuthill-McKee"
                                                                   : "breadth-first"));
}

void write_files(run::Job& job, run::Outputs& outputs, const Inputs& inputs,
                 const LinearResult& result) {
  const Value& output = job.input["output"];
  const std::string ending = output["gzip"].boolean() ? ".mtx.gz" : ".mtx";
  if (output["solution"].boolean() && (result.solve.converged || result.solve.iterations > 0)) {
    formats::write_dense_matrix(outputs.stage("solution" + ending), result.plan.rows,
                                result.solution, {.progress = job.file_progress("write")});
  }
  if (output["matrix"].boolean()) {
    const CsrArrays a = to_csr_arrays(inputs.problem.matrix);
    formats::write_sparse_matrix(outputs.stage("matrix" + ending), result.plan.rows, a.row_offsets,
                                 a.columns, a.values,
                                 {.symmetric = true, .progress = job.file_progress("write")});
  }
}

void check(run::Job& job) {
  const Inputs inputs(job);
  const Value& matrix = job.input["matrix"];
  const auto plan = [&] { return plan_linear(job.space, inputs.problem, inputs.options); };
  record_plan(job, blaming(matrix, plan, matrix_origin(matrix)));
}

void solve(run::Job& job, run::Outputs& outputs) {
  const run::Stopwatch reading;
  const Inputs inputs(job);
  job.timings.read = reading.seconds();

  const Value& matrix = job.input["matrix"];
  LinearResult result = blaming(
      matrix,
      [&] { return solve_linear(job.space, inputs.problem, inputs.options, job.monitor()); },
      matrix_origin(matrix));
  job.timings.setup = result.setup_seconds;
  job.timings.solve = result.solve_seconds;
  job.failure = result.failure;
  if (!job.leads()) return;

  const run::Stopwatch writing;
  record_solve(job, result.solve, inputs.options.solver, result.preconditioner);
  job.note_all(result.notes);
  if (result.error) job.results["max_error"] = *result.error;
  record_plan(job, result.plan);
  if (job.draws) draw_matrix(job, result);
  if (outputs.has_folder()) write_files(job, outputs, inputs, result);
  if (const std::int64_t rows = result.plan.rows; outputs.kept && !result.solution.empty())
    outputs.kept->arrays["solution"] = {
        std::move(result.solution), {rows, result.plan.right_hand_sides}, {1, rows}};
  job.timings.write = writing.seconds();
}

run::Answers answers(const run::Json& input, const run::Json& /*results*/) {
  return {"converged rows nonzeros right_hand_sides max_error", solver_agreement(input)};
}

run::Work work(const run::Json& /*input*/, const run::Json& results) {
  return solver_work(results, true);
}

}  // namespace

run::Problem linear_problem() {
  return {"linear",
          "Solve Ax = b for a symmetric positive definite band or sparse matrix.",
          linear::keys(),
          {input::boolean("solution", "Write solution.mtx").defaults_to("true"),
           input::boolean("matrix", "Write A as matrix.mtx").defaults_to("false"),
           input::boolean("gzip", "Compress the .mtx files").defaults_to("false")},
          check,
          solve,
          {"rows", answers, work}};
}

}  // namespace sheaf::drivers
