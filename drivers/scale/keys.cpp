#include "scale/study.hpp"

namespace sheaf::scale {

input::Key study_keys() {
  using namespace input;
  const Key sweep = map("", "", list("", "", text("", "")));
  return section(
      "scale", "A scaling study, for `sheaf scale`: one input, run in several ways and timed.",
      {path("input", "The input to run").required().example("input.yaml"),
       choice("scaling", "What grows: the workers, both workers and size, or the size",
              {"strong", "weak", "size"})
           .defaults_to("strong"),
       map("set", "Dotted keys of the input, each with any value, for every point", text("", ""))
           .example("{solver.tolerance: 1e-6}"),
       either("sweep",
              "Dotted keys of the input, or execution.ranks, with any values; those under "
              "'together' move in step",
              {sweep, list("", "", sweep).at_least(1)})
           .required()
           .example("{execution.threads: [1, 2, 4]}"),
       text("size",
            "For weak and size scaling, the swept key of the size; else the first numeric one")
           .example("mesh.refine"),
       integer("warmup", "Runs of each point that are not timed")
           .at_least(0)
           .at_most(1000)
           .defaults_to("1"),
       integer("repeats", "Timed runs of each point").at_least(1).at_most(1000).defaults_to("3"),
       choice("phase", "The time that speed-ups and exponents compare",
              {"total", "read", "setup", "solve", "write", "process"})
           .defaults_to("total"),
       real("time_limit", "Seconds for all the runs of a point").above(0).example("600"),
       list("launcher", "Starts several ranks; -n N is added, and {threads} is filled in",
            text("", ""))
           .at_least(1)
           .defaults_to("[mpirun, --bind-to, none]"),
       boolean("ceilings", "Measure the machine's bandwidth and flops").defaults_to("true"),
       real("tolerance",
            "The relative difference at which answers disagree; by problem if left out")
           .at_least(0)
           .example("1e-6"),
       text("machine", "Its name in the report; the host name if left out").example("laptop"),
       section("output", "What is written",
               {path("directory", "The folder for results; out/NAME for NAME.yaml if left out")
                    .example("out")})});
}

}  // namespace sheaf::scale
