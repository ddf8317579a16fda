#pragma once

// An input from Python, with the job that the problems' drivers fill in.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "call.hpp"
#include "run/request.hpp"

namespace sheaf::python {

/// In place of a file or an expression. Arrays stay the caller's, and it keeps them alive.
struct Object {
  std::string label;
  std::shared_ptr<const std::any> content;
  nb::object owners;
};

template <class T>
Object make_object(std::string label, T content, nb::object owners = {}) {
  return {std::move(label), std::make_shared<const std::any>(std::move(content)),
          std::move(owners)};
}

/// The number of an mpi4py communicator, or nothing for this process alone.
using Ranks = std::optional<int>;
Communicator communicator_of(const Ranks& ranks);

/// From dicts, lists, texts, Objects and None. `name` starts its messages.
input::Document to_document(nb::handle given, const std::string& name);
/// Validates a dict.
run::LoadedInput load(nb::handle document, const std::string& name);

class Session {
 public:
  /// Within `work`.
  Session(run::LoadedInput loaded, const Ranks& ranks);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// For a later piece of work on the same input. It starts from the results so far.
  [[nodiscard]] run::Job next_job(bool draws) const;

  run::LoadedInput input;
  run::Job job;
};

/// What a job leaves for Python.
struct Outcome {
  /// Within `work`. All ranks call it.
  void conclude(const run::Job& job, const run::Outputs& outputs, const std::string& name);
  [[nodiscard]] nb::dict to_python() &&;

  run::Kept kept;
  run::Json summary;
  std::string page;  ///< Empty unless the job drew.
  std::string folder;
};

/// Of columns by name. Times are ("times", nanoseconds), and labels ("labels", positions, names).
nb::dict to_python(formats::ResultTable table);
/// Within `work`: a page of the job's figures alone.
std::string figures_of(const run::Job& job, const std::string& title);

void bind_objects(nb::module_& module);
void bind_run(nb::module_& module);
void bind_eigen(nb::module_& module);
void bind_linear(nb::module_& module);
void bind_fem(nb::module_& module);
void bind_gp(nb::module_& module);
void bind_kde(nb::module_& module);
void bind_tracks(nb::module_& module);

}  // namespace sheaf::python
