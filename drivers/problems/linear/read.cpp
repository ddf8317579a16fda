#include <fmt/format.h>

#include "problems/linear/linear.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::linear {

using input::Value;

Inputs::Inputs(run::Job& job) : job_(job) {
  const Value& input = job.input;
  const Value& matrix = input["matrix"];
  options = {storage_names().value(matrix["storage"].text()),
             reorder_names().value(matrix["reorder"].text()),
             read_solver(input["solver"]),
             job.communicator,
             input["output"]["solution"].boolean(),
             job.draws};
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

void Inputs::read_matrix(const Value& file) {
  if (const auto* a = file.object<SparseArrays>()) {
    const auto all = [&](const auto& array) {
      const std::span entries(array.data(), array.size());
      job_.require_same_data(file, as_bytes(entries));
      return entries;
    };
    problem.matrix = CsrSpans{all(a->row_offsets), all(a->columns), all(a->values)};
    rows_ = static_cast<double>(a->row_offsets.size() - 1);
    if (rows_ < 1) file.fail("the matrix has no rows");
    return;
  }
  // The rank that writes the matrix out again needs all of it.
  const bool whole = job_.leads() && job_.input["output"]["matrix"].boolean();
  matrix_ = formats::read_system_matrix(job_.file(file), job_.communicator, whole);
  job_.note_all(matrix_.notes);
  problem.matrix = matrix_.arrays.spans();
  rows_ = static_cast<double>(matrix_.arrays.row_offsets.size() - 1);
}

void Inputs::describe_generated(const Value& generate) {
  if (options.reorder == Reorder::rcm) {
    job_.input["matrix"]["reorder"].fail("a generated matrix keeps its own order");
  }
  if (generate.has("band")) {
    const Value& band = generate["band"];
    problem.matrix =
        RandomBand{band["rows"].integer(), band["half_bandwidth"].integer(), band["margin"].real(),
                   static_cast<std::uint64_t>(band["seed"].integer())};
    rows_ = static_cast<double>(band["rows"].integer());
  } else {
    Stencil stencil{.corners = generate["stencil"]["corners"].boolean()};
    for (const Value& size : generate["stencil"]["grid"].items()) {
      rows_ *= static_cast<double>(stencil.grid.emplace_back(size.integer()));
    }
    problem.matrix = stencil;
  }
}

void Inputs::read_rhs(const Value& rhs) {
  if (rhs.has("file")) {
    rhs.refuse({"columns", "seed"}, "goes with rhs.solution, not with a file");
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

std::vector<double> Inputs::read_vectors(const Value& file, std::int64_t columns) {
  if (const auto* given = file.object<Array<const double>>()) {
    if (static_cast<double>(given->rows()) != rows_)
      file.fail(fmt::format("this has {} rows, but the matrix has {}", given->rows(), rows_));
    std::vector<double> values = to_vector(*given);
    job_.require_same_data(file, as_bytes(std::span(values)));
    return values;
  }
  formats::SystemVectors read = formats::read_system_vectors(job_.file(file), rows_, columns);
  job_.note_all(read.notes);
  return std::move(read.values);
}

}  // namespace sheaf::drivers::linear
