#pragma once

#include <string>

#include <benchmark/benchmark.h>

namespace sheaf::benchmarks {

/// Runs `work` once to warm up, then times it. It must fence, and return how many units it did,
/// such as iterations; the counter seconds_per_unit is the figure to compare.
template <class Work>
void measure(benchmark::State& state, const Work& work) {
  work();
  double units = 0;
  for ([[maybe_unused]] auto repeat : state) units += work();
  state.counters["seconds_per_unit"] = {units,
                                        benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
}

template <class Body>
benchmark::internal::Benchmark* add(const std::string& name, Body body) {
  return benchmark::RegisterBenchmark(name.c_str(), body)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace sheaf::benchmarks
