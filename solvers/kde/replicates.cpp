// The replicates of a density, in rounds that the ranks share.

#include "sheaf/solvers/detail/replicates.hpp"

#include <algorithm>
#include <chrono>

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {
namespace {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The batches for each rank in the next round. A round should be short, since an interrupt loses
/// it, but much longer than the exchange that ends it.
std::int64_t next_batches(const Communicator& comm, std::int64_t batches, double work,
                          double exchange) {
  const double wanted = std::max(0.5, 50 * reduced(comm, Reduce::min, exchange));
  const double growth = std::min(wanted / (reduced(comm, Reduce::max, work) + 1e-6), 1000.0);
  return static_cast<std::int64_t>(std::max(growth * static_cast<double>(batches), 1.0));
}

}  // namespace

std::int64_t null_batch(Space space, std::int64_t sample_size, std::int64_t targets,
                        std::int64_t replicates, int ranks) {
  // Ranks on the host share its memory, while each has a device of its own to fill.
  const std::int64_t points = space == Space::openmp ? (1 << 19) / std::min(ranks, 16) : 1 << 23;
  return std::clamp<std::int64_t>(points / std::max({sample_size, targets, std::int64_t{32}}), 1,
                                  (replicates + ranks - 1) / ranks);
}

KdeState run_replicates(const KdeOptions& options, std::int64_t replicates, const NullBatches& null,
                        const Monitor& monitor) {
  const Communicator& comm = options.communicator;
  KdeState state = options.resume;
  saving(options.save, state, [&](const auto& changed) {
    std::int64_t batches = comm.size() > 1 || options.save ? 1 : replicates;
    while (std::ssize(state.maxima) < replicates) {
      const std::int64_t done = std::ssize(state.maxima);
      const std::int64_t count = std::min(batches * null.size * comm.size(), replicates - done);
      const Share own = share_of(count, comm);
      std::vector<double> maxima(own.size());
      const double start = seconds_now();
      double work = 0;
      cancel_together(comm, [&] {
        for (std::int64_t first = 0; first < own.size(); first += null.size) {
          const std::int64_t sets = std::min(null.size, own.size() - first);
          null.run(done + own.begin + first, std::span(maxima).subspan(first, sets),
                   [&](double part) {
                     report(monitor, "replicates",
                            (done + (first + part * sets) / own.size() * count) / replicates);
                   });
        }
        null.wait();
        work = seconds_now() - start;
      });
      state.sums = null.sums();
      reduce_all(comm, Reduce::sum, std::span(state.sums));
      std::ranges::copy(gathered(comm, std::move(maxima)), std::back_inserter(state.maxima));
      batches =
          std::min(next_batches(comm, batches, work, seconds_now() - start - work), replicates);
      changed();
    }
  });
  return state;
}

}  // namespace sheaf::detail
