// Reading a band of 5 million entries from the page cache. The unit is a byte of the file.

#include "sheaf/formats/matrix_market.hpp"

#include <unistd.h>

#include "sheaf/solvers/linear/linear.hpp"
#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

void read_matrix(benchmark::State& state) {
  constexpr int rows = 100000;
  const auto file =
      std::filesystem::temp_directory_path() / ("sheaf-" + std::to_string(getpid()) + ".mtx");
  const CsrArrays a = to_csr_arrays(RandomBand{rows, 50});
  formats::write_sparse_matrix(file, rows, a.row_offsets, a.columns, a.values, {.symmetric = true});
  measure(state,
          [&] { return static_cast<double>(formats::read_sparse_matrix(file).checksum.bytes); });
  std::filesystem::remove(file);
}

const auto* const registered = add("read_matrix_market", read_matrix);

}  // namespace
}  // namespace sheaf::benchmarks
