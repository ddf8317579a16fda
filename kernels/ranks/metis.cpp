#include "sheaf/kernels/ranks/detail/metis.hpp"

#include <csignal>
#include <new>
#include <stdexcept>

#ifdef SHEAF_ENABLE_METIS
#include <metis.h>
#endif

namespace sheaf::detail {

#ifdef SHEAF_ENABLE_METIS

namespace {

/// Its index type is chosen when it is built, and its arguments are not const.
std::vector<idx_t> copy(const std::vector<int>& v) { return {v.begin(), v.end()}; }

/// METIS takes two signals for its own errors, and hands them back without their flags.
class KeptSignals {
 public:
  KeptSignals() {
    sigaction(SIGABRT, nullptr, &on_abort_);
    sigaction(SIGTERM, nullptr, &on_term_);
  }
  ~KeptSignals() {
    sigaction(SIGABRT, &on_abort_, nullptr);
    sigaction(SIGTERM, &on_term_, nullptr);
  }

 private:
  struct sigaction on_abort_ = {};
  struct sigaction on_term_ = {};
};

}  // namespace

std::vector<int> partition_graph(const CostedGraph& graph, int parts) {
  const KeptSignals kept;
  auto vertices = static_cast<idx_t>(graph.vertex_weights.size());
  idx_t constraints = 1;
  idx_t count = parts;
  idx_t cut = 0;
  std::vector<idx_t> part(vertices);
  const int status = METIS_PartGraphRecursive(
      &vertices, &constraints, copy(graph.offsets).data(), copy(graph.neighbours).data(),
      copy(graph.vertex_weights).data(), nullptr, copy(graph.edge_weights).data(), &count, nullptr,
      nullptr, nullptr, &cut, part.data());
  if (status != METIS_OK) throw std::runtime_error("METIS could not partition the mesh");
  return {part.begin(), part.end()};
}

std::vector<int> nested_dissection(const CostedGraph& graph) {
  auto vertices = static_cast<idx_t>(graph.offsets.size() - 1);
  std::vector<idx_t> order(vertices);
  std::vector<idx_t> position(vertices);
  int status = METIS_OK;
  {
    const KeptSignals kept;
    status = METIS_NodeND(&vertices, copy(graph.offsets).data(), copy(graph.neighbours).data(),
                          nullptr, nullptr, order.data(), position.data());
  }
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) throw std::runtime_error("METIS could not order the matrix");
  return {position.begin(), position.end()};
}

#else

std::vector<int> nested_dissection(const CostedGraph&) {
  throw std::invalid_argument("this build of sheaf has no METIS");
}

std::vector<int> partition_graph(const CostedGraph&, int) {
  throw std::invalid_argument("this build of sheaf has no METIS");
}

#endif

}  // namespace sheaf::detail
