#include "problems/linear.hpp"

#include <fmt/format.h>

#include "problems/solver_section.hpp"
#include "report/image.hpp"
#include "sheaf/formats/matrix_market.hpp"
#include "sheaf/kernels/detail/collectives.hpp"
#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf::drivers {
namespace {

using input::Value;

const input::Names<Reorder>& reorder_names() {
  static const input::Names<Reorder> names{
      {{"auto", Reorder::automatic}, {"none", Reorder::none}, {"rcm", Reorder::rcm}}};
  return names;
}

std::vector<input::Key> linear_keys() {
  using namespace input;
  const Key band = section(
      "band", "A random band with every entry nonzero",
      {integer("rows", "The size of the matrix").required().at_least(1).example("100000"),
       integer("half_bandwidth", "Diagonals on each side of the main one")
           .required()
           .at_least(0)
           .example("50"),
       real("margin", "How far the diagonal outweighs its row; less is harder")
           .above(0)
           .defaults_to("0.001"),
       integer("seed", "The same seed gives the same matrix").at_least(0).defaults_to("1")});
  const Key stencil =
      section("stencil", "The finite-difference Laplacian",
              {list("grid", "Points along each axis", integer("", "").at_least(1))
                   .required()
                   .at_least(1)
                   .at_most(3)
                   .example("[200, 200]"),
               boolean("corners", "Use 9 or 27 points instead of 5 or 7").defaults_to("false")})
          .starter();
  return {
      section("matrix", "A, symmetric and positive definite",
              {path("file", "Matrix Market, plain or gzipped").example("A.mtx"),
               section("generate", "A test matrix, instead of a file", {band, stencil})
                   .one_of({"band", "stencil"})
                   .starter(),
               choice("storage", "auto takes the one that moves the fewest bytes",
                      storage_names().all())
                   .defaults_to("auto"),
               choice("reorder", "auto keeps reverse Cuthill-McKee only if it is better",
                      reorder_names().all())
                   .defaults_to("auto")})
          .one_of({"file", "generate"})
          .required(),
      section("rhs", "b, the right-hand sides",
              {path("file", "Matrix Market, one column for each").example("b.mtx"),
               choice("solution", "Instead of a file, set b = Ax for a known x", {"ones", "random"})
                   .starter("ones"),
               integer("columns", "How many known solutions; 1 if left out")
                   .at_least(1)
                   .at_most(100000)
                   .example("4"),
               integer("seed", "For random solutions; 1 if left out").at_least(0).example("1")})
          .one_of({"file", "solution"})
          .required(),
      section("initial_guess", "Where CG starts; zero if left out",
              {path("file", "Matrix Market, shaped like b").required().example("x0.mtx")}),
      solver_key(Preconditioning::jacobi)};
}

/// The problem that an input describes, with the data that it points into.
class Inputs {
 public:
  explicit Inputs(run::Job& job) : job_(job) {
    const Value& input = job.input;
    const Value& matrix = input["matrix"];
    options = {storage_names().value(matrix["storage"].text()),
               reorder_names().value(matrix["reorder"].text()), read_solver(input["solver"]),
               job.communicator, input["output"]["solution"].boolean()};
    if (matrix.has("file")) {
      read_matrix(matrix["file"]);
    } else {
      describe_generated(matrix["generate"]);
    }
    read_rhs(input["rhs"]);
    if (input.has("initial_guess")) {
      guess_ = read_vectors(input["initial_guess"]["file"], columns_);
      problem.initial_guess = guess_;
    }
  }

  /// Runs `work`, and gives the faults that it finds in the matrix their place in the user's files.
  template <class Work>
  auto locating_faults(const Work& work) const {
    const Value& matrix = job_.input["matrix"];
    try {
      return work();
    } catch (const UnsymmetricMatrix& error) {
      const std::filesystem::path file = matrix["file"].path();
      throw formats::InputError(
          file, formats::find_matrix_entry(file, error.row(), error.column()),
          fmt::format("{}; if the file holds one triangle, its header must say 'symmetric'",
                      error.what()));
    } catch (const std::invalid_argument& error) {
      matrix.fail(error.what());
    } catch (const std::length_error& error) {
      matrix.fail(error.what());
    }
  }

  LinearProblem problem;
  LinearOptions options;

 private:
  void record(const Value& file, const formats::Checksum& checksum, bool unterminated) {
    job_.record_checksum(file, checksum);
    if (unterminated)
      job_.note(file.text() +
                " does not end its last line; if it was truncated there, its last value is wrong");
  }

  void read_matrix(const Value& file) {
    // The rank that writes the matrix out again needs all of it.
    const bool whole = job_.leads() && job_.input["output"]["matrix"].boolean();
    const Communicator ranks = whole ? Communicator() : job_.communicator;
    const auto accept = [&](const formats::MatrixMarketHeader& header) {
      if (header.rows != header.columns) {
        throw std::invalid_argument(
            fmt::format("the matrix must be square, but is {} x {}", header.rows, header.columns));
      }
      // The entries as listed and as compressed rows, and the vectors of a solve.
      const double bytes =
          ((header.symmetric ? 40.0 : 28.0) * header.entries + 56.0 * header.rows) / ranks.size();
      require_memory(Space::openmp, bytes,
                     fmt::format("a matrix of {} rows and {} entries", header.rows, header.entries),
                     ranks);
    };
    matrix_ = formats::read_sparse_matrix(
        file.path(), {accept, job_.file_progress("read"), ranks.rank(), ranks.size()});
    const std::int64_t repeats =
        detail::reduced(job_.communicator, detail::Reduce::sum, matrix_.repeats);
    if (!whole) matrix_.repeats = repeats;
    record(file, matrix_.checksum, matrix_.unterminated);
    if (matrix_.repeats > 0) {
      job_.note(fmt::format("{} entries of {} repeat an earlier place, and were added to it",
                            matrix_.repeats, file.text()));
    }
    problem.matrix = CsrSpans{matrix_.row_offsets, matrix_.columns, matrix_.values};
    rows_ = static_cast<double>(matrix_.header.rows);
  }

  void describe_generated(const Value& generate) {
    if (options.reorder == Reorder::rcm) {
      job_.input["matrix"]["reorder"].fail("a generated matrix keeps its own order");
    }
    if (generate.has("band")) {
      const Value& band = generate["band"];
      problem.matrix =
          RandomBand{band["rows"].integer(), band["half_bandwidth"].integer(),
                     band["margin"].real(), static_cast<std::uint64_t>(band["seed"].integer())};
      rows_ = static_cast<double>(band["rows"].integer());
    } else {
      Stencil stencil{.corners = generate["stencil"]["corners"].boolean()};
      for (const Value& size : generate["stencil"]["grid"].items()) {
        rows_ *= static_cast<double>(stencil.grid.emplace_back(size.integer()));
      }
      problem.matrix = stencil;
    }
  }

  void read_rhs(const Value& rhs) {
    if (rhs.has("file")) {
      for (const char* key : {"columns", "seed"}) {
        if (rhs.has(key)) rhs[key].fail("goes with rhs.solution, not with a file");
      }
      rhs_ = read_vectors(rhs["file"], 0);
      columns_ = std::ssize(rhs_) / static_cast<std::int64_t>(rows_);
      problem.rhs = rhs_;
    } else {
      columns_ = rhs.has("columns") ? rhs["columns"].integer() : 1;
      problem.rhs =
          KnownSolution{rhs["solution"].text() == "random", static_cast<int>(columns_),
                        rhs.has("seed") ? static_cast<std::uint64_t>(rhs["seed"].integer()) : 1};
    }
  }

  /// `columns` is how many there must be, or 0 for any number.
  std::vector<double> read_vectors(const Value& file, std::int64_t columns) {
    const auto accept = [&](const formats::MatrixMarketHeader& header) {
      const bool row_vector = header.rows == 1 && static_cast<double>(header.columns) == rows_;
      if (static_cast<double>(header.rows) != rows_ && !row_vector) {
        throw std::invalid_argument(
            fmt::format("this has {} rows, but the matrix has {}", header.rows, rows_));
      }
      if (const std::int64_t found = row_vector ? 1 : header.columns;
          columns != 0 && found != columns) {
        throw std::invalid_argument(
            fmt::format("this has {} columns, but the right-hand side has {}", found, columns));
      }
      require_memory(Space::openmp, 16.0 * header.rows * header.columns, "reading these vectors");
    };
    formats::DenseMatrix dense =
        formats::read_dense_matrix(file.path(), {accept, job_.file_progress("read")});
    record(file, dense.checksum, dense.unterminated);
    return std::move(dense.values);
  }

  run::Job& job_;
  double rows_ = 1;  ///< Real, since a grid's sizes may multiply past any integer.
  std::int64_t columns_ = 1;
  formats::SparseMatrix matrix_;
  std::vector<double> rhs_;
  std::vector<double> guess_;
};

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
  record_plan(job, inputs.locating_faults(
                       [&] { return plan_linear(job.space, inputs.problem, inputs.options); }));
}

void solve(run::Job& job, run::Outputs& outputs) {
  const run::Stopwatch reading;
  const Inputs inputs(job);
  job.timings.read = reading.seconds();

  const LinearResult result = inputs.locating_faults(
      [&] { return solve_linear(job.space, inputs.problem, inputs.options, job.monitor()); });
  job.timings.setup = result.setup_seconds;
  job.timings.solve = result.solve_seconds;
  job.failure = result.failure;
  if (!job.leads()) return;

  const run::Stopwatch writing;
  record_solve(job, result.solve, inputs.options.solver, result.preconditioner);
  if (result.error) job.results["max_error"] = *result.error;
  record_plan(job, result.plan);
  draw_matrix(job, result);
  write_files(job, outputs, inputs, result);
  job.timings.write = writing.seconds();
}

}  // namespace

run::Problem linear_problem() {
  return {"linear",
          "Solve Ax = b for a symmetric positive definite band or sparse matrix.",
          linear_keys(),
          {input::boolean("solution", "Write solution.mtx").defaults_to("true"),
           input::boolean("matrix", "Write A as matrix.mtx").defaults_to("false"),
           input::boolean("gzip", "Compress the .mtx files").defaults_to("false")},
          check,
          solve};
}

}  // namespace sheaf::drivers
