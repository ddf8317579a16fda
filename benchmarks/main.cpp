#include <benchmark/benchmark.h>

#include "run/runtime.hpp"
#include "sheaf/solvers/space.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const sheaf::run::Runtime runtime(0);
  benchmark::AddCustomContext("kokkos", sheaf::run::Runtime::kokkos_version());
  for (const sheaf::Space space : sheaf::built_spaces()) {
    benchmark::AddCustomContext(to_string(space), device_name(space));
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
