// The module sheaf._core, and sheaf.run.

#include "run/summary.hpp"
#include "session.hpp"

namespace sheaf::python {
namespace {

nb::dict run_input(const nb::bytes& name, nb::handle document, const nb::dict& settings,
                   const Ranks& ranks, bool draws, bool writes) {
  run::Request request{.file = {name.c_str(), name.size()}};
  if (!document.is_none()) request.document = to_document(document, request.file);
  for (const auto [key, value] : settings)
    request.overrides.emplace_back(nb::cast<std::string>(key), to_document(value, "settings"));
  run::LoadedInput loaded = run::load_input(request);
  const int wanted_threads = loaded.threads;
  Outcome outcome;
  const auto task = [&] {
    Session session(std::move(loaded), ranks);
    run::Job& job = session.job;
    job.draws = draws || writes;
    job.resumes = writes;
    run::Outputs outputs =
        writes ? run::Outputs(job.input["output"]["directory"].path(), job.communicator)
               : run::Outputs();
    outputs.kept = &outcome.kept;
    session.input.problem.run(job, outputs);
    outcome.conclude(job, outputs, request.file);
    if (writes && job.leads())
      outcome.folder = run::publish(job, outputs, outcome.summary, request.file);
    if (!job.leads()) outputs.leave();
  };
  work(task, wanted_threads);
  return std::move(outcome).to_python();
}

}  // namespace

void bind_run(nb::module_& module) {
  using namespace nb::literals;
  module.def("run", run_input, "name"_a, "document"_a.none(), "settings"_a, "ranks"_a.none(),
             "draws"_a, "writes"_a);
}

}  // namespace sheaf::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace sheaf::python;
  // Objects that are alive at exit are no fault: what they hold is freed before Kokkos ends.
  nb::set_leak_warnings(false);
  bind_calls(module);
  bind_objects(module);
  bind_run(module);
  bind_linear(module);
  bind_eigen(module);
  bind_fem(module);
  bind_gp(module);
  bind_kde(module);
  bind_tracks(module);
}
