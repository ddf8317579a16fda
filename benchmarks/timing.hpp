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

/// The same for one unit of work that destroys its input, which `prepare` makes again untimed.
template <class Prepare, class Work>
void measure_after(benchmark::State& state, const Prepare& prepare, const Work& work) {
  prepare();
  work();
  for ([[maybe_unused]] auto repeat : state) {
    state.PauseTiming();
    prepare();
    state.ResumeTiming();
    work();
  }
  state.counters["seconds_per_unit"] = {static_cast<double>(state.iterations()),
                                        benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
}

template <class Body>
benchmark::internal::Benchmark* add(const std::string& name, Body body) {
  return benchmark::RegisterBenchmark(name.c_str(), body)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace sheaf::benchmarks
