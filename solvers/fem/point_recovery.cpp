// The results of a nonlinear law, which is known only at its material points.

#include "sheaf/solvers/fem/detail/stresses.hpp"

namespace sheaf::detail {

/// Carries the states of a batch to some places in each cell. One thread for each of those.
struct FitStates {
  const PointState* states;
  int points;
  const double* fit;  ///< (place, point)
  int places;
  const int* sites;  ///< Where each place adds its 12 values and a count; null to list the values.
  const int* nodes;  ///< The same for its plastic strain.
  double* values;
  double* plastic;   ///< May be null.
  double* energies;  ///< Of listed values.

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    double sums[14] = {};
    for (int q = 0; q < points; ++q) {
      const PointState& state = states[at / places * points + q];
      const double weight = fit[at % places * points + q];
      for (int c = 0; c < 6; ++c) {
        sums[c] += weight * state.stress.data[c];
        sums[6 + c] += weight * state.strain.data[c];
      }
      sums[12] += weight * state.plastic_strain;
      sums[13] += weight * state.energy;
    }
    const double flow = Kokkos::max(sums[12], 0.0);
    if (sites == nullptr) {
      for (int c = 0; c < 12; ++c) values[12 * at + c] = sums[c];
      if (plastic != nullptr) plastic[at] = flow;
      energies[at] = sums[13];
      return;
    }
    for (int c = 0; c < 13; ++c)
      Kokkos::atomic_add(values + std::int64_t{sites[at]} * MaterialSites::record + c,
                         c < 12 ? sums[c] : 1.0);
    for (int c = 0; plastic != nullptr && c < 2; ++c)
      Kokkos::atomic_add(plastic + 2 * std::int64_t{nodes[at]} + c, c == 0 ? flow : 1.0);
  }
};

/// As CellEnergies, with the squared stress over a modulus as the measure. It sums the true energy.
struct PointEnergies {
  CellBatch batch;
  const PointState* states;
  const int* sites;
  const double* means;
  int own_nodes;
  double* energies;

  KOKKOS_FUNCTION void operator()(std::int64_t cell, double& energy) const {
    const int size = batch.cells.size;
    const int width = batch.components == 1 ? 3 : 6;
    // One point, at the centre, would miss nearly all of the error, so the corners stand in for it.
    const bool at_corners = batch.gauss_points == 1;
    const int places = at_corners ? size : batch.gauss_points;
    Small<3, 1> sums;
    for (int q = 0; q < places; ++q) {
      const PointState& state = states[at_corners ? cell : cell * places + q];
      const double weight = state.weight / (at_corners ? size : 1);
      for (int c = 0; c < width; ++c) {
        double miss = state.stress.data[c];
        for (int a = 0; a < size; ++a) {
          const double shape = at_corners ? corner_shape(a == q) : batch.rule.values[q * size + a];
          miss -= shape * means[width * std::int64_t{sites[cell * size + a]} + c];
        }
        const double scale = weight * (c < 3 ? 1 : 2) / state.modulus;
        sums.data[0] += scale * state.stress.data[c] * state.stress.data[c];
        sums.data[1] += scale * miss * miss;
      }
      sums.data[2] += weight;
      if (batch.cells.nodes[cell * size] < own_nodes) energy += weight * state.energy;
    }
    sums.store(energies, cell);
  }

  /// At the points of symmetric_rule, each of which lies toward one corner.
  [[nodiscard]] KOKKOS_FUNCTION double corner_shape(bool own) const {
    const double root = Kokkos::sqrt(batch.cells.size + 1.0);
    return (1 - 1 / root) / batch.cells.size + (own ? 1 / root : 0);
  }
};

namespace {

/// As fit_weights, but a place that is one of the rule's points takes that point's values.
std::vector<double> weights_for(const Reference& element, const Quadrature& rule,
                                const std::vector<Point>& places) {
  std::vector<double> weights = fit_weights(element, rule, places);
  const std::size_t count = rule.points.size();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (length(minus(places[k / count], rule.points[k % count])) > 1e-12) continue;
    std::fill_n(&weights[k - k % count], count, 0);
    weights[k] = 1;
  }
  return weights;
}

template <class Exec>
void for_each_state(
    Continuum<Exec>& body, int block, const PointSource& source,
    const std::function<void(const CellBatch&, std::int64_t, const PointState*)>& work) {
  Vector<Exec, PointState> states;
  body.at_material_points(block, [&](const CellBatch& batch, std::int64_t first) {
    if (first == 0)
      states = allocate<PointState>(body.mesh.exec, "sheaf::Fem::states",
                                    std::int64_t{batch.cells.count} * batch.gauss_points);
    source(block, batch, first, states.data());
    work(batch, first, states.data());
  });
}

/// Launches FitStates over a block. `aim` completes it for each batch.
template <class Exec>
void fit_block(Continuum<Exec>& body, int block, const PointSource& source,
               const std::vector<Point>& places,
               const std::function<void(const CellBatch&, std::int64_t, FitStates&)>& aim) {
  const Exec& exec = body.mesh.exec;
  const auto fit = upload(
      exec, "sheaf::Fem::fit",
      weights_for(reference(body.mesh.blocks[block].element), body.material_points(block), places));
  for_each_state(body, block, source,
                 [&](const CellBatch& batch, std::int64_t first, const PointState* states) {
                   FitStates kernel{states,     batch.gauss_points,
                                    fit.data(), static_cast<int>(places.size()),
                                    nullptr,    nullptr,
                                    nullptr,    nullptr,
                                    nullptr};
                   aim(batch, first, kernel);
                   Kokkos::parallel_for(
                       "sheaf::Fem::fit_states",
                       Range<Exec>(exec, 0, std::int64_t{batch.cells.count} * kernel.places),
                       kernel);
                 });
}

template <class Exec>
void list_at_points(Continuum<Exec>& body, const PointSource& source, const FemOptions& options,
                    bool yields, FemState& state) {
  const Exec& exec = body.mesh.exec;
  state.at_points.assign(body.block_materials.size(), {});
  state.energy_at_points = state.at_points;
  state.plastic_at_points.assign(yields ? body.block_materials.size() : 0, {});
  for (const int b : body.blocks()) {
    const auto found = options.cell_points.find(body.mesh.blocks[b].element);
    if (found == options.cell_points.end()) continue;
    const std::int64_t each = std::ssize(found->second);
    const auto values =
        allocate<double>(exec, "sheaf::Fem::at_points", 12 * each * body.mesh.blocks[b].count);
    const auto plastic = allocate<double>(exec, "sheaf::Fem::at_points", values.size() / 12);
    const auto energies = allocate<double>(exec, "sheaf::Fem::at_points", plastic.size());
    fit_block(body, b, source, found->second,
              [&](const CellBatch&, std::int64_t first, FitStates& kernel) {
                kernel.values = values.data() + 12 * first * each;
                kernel.plastic = plastic.data() + first * each;
                kernel.energies = energies.data() + first * each;
              });
    state.at_points[b] = download(exec, values);
    state.energy_at_points[b] = download(exec, energies);
    if (yields) state.plastic_at_points[b] = download(exec, plastic);
  }
}

}  // namespace

template <class Exec>
void recover_from_points(Continuum<Exec>& body, const Subdomain& part, const PointSource& source,
                         const FemOptions& options, bool details, FemState& state) {
  const Exec& exec = body.mesh.exec;
  const int width = components_of(body.problem.physics) == 1 ? 3 : 6;
  const bool yields =
      width == 6 && std::ranges::any_of(body.problem.materials,
                                        [](const Material& m) { return m.plasticity.has_value(); });
  const MaterialSites sites(body.mesh.host, body.block_materials);
  const SiteCells<Exec> cells(body, sites);
  const auto sums =
      zeros<double>(exec, "sheaf::Fem::derived", sites.count() * MaterialSites::record);
  const auto plastic = zeros<double>(exec, "sheaf::Fem::plastic_strain",
                                     yields ? 2 * std::int64_t{body.mesh.node_count} : 0);
  for (const int b : body.blocks()) {
    fit_block(body, b, source, reference(body.mesh.blocks[b].element).nodes,
              [&](const CellBatch& batch, std::int64_t first, FitStates& kernel) {
                kernel.sites = cells.of(b, batch, first);
                kernel.nodes = batch.cells.nodes;
                kernel.values = sums.data();
                if (yields && body.problem.materials[body.block_materials[b]].plasticity)
                  kernel.plastic = plastic.data();
              });
  }
  sites.average(download(exec, sums), width, details, part, state);
  const std::vector<double> flows = download(exec, plastic);
  state.plastic_strain.resize(flows.size() / 2);
  for (std::size_t k = 0; k < flows.size(); k += 2)
    state.plastic_strain[k / 2] = flows[k] / std::max(flows[k + 1], 1.0);
  if (yields) part.nodes.fill(state.plastic_strain);
  if (!options.cell_points.empty()) list_at_points(body, source, options, yields, state);
  if (!details) return;

  state.materials = body.block_materials;
  const auto means = upload(exec, "sheaf::Fem::means", sites.stresses(state, width));
  double energy = 0;
  add_up_errors(
      body, part,
      [&](int b, double* energies) {
        for_each_state(body, b, source,
                       [&](const CellBatch& batch, std::int64_t first, const PointState* states) {
                         double own = 0;
                         Kokkos::parallel_reduce(
                             "sheaf::Fem::energies", Range<Exec>(exec, 0, batch.cells.count),
                             PointEnergies{batch, states, cells.of(b, batch, first), means.data(),
                                           body.mesh.own_nodes, energies + 3 * first},
                             own);
                         energy += own;
                       });
      },
      state);
  state.strain_energy = reduced(part.nodes.communicator(), Reduce::sum, energy);
}

template void recover_from_points(Continuum<Instance>&, const Subdomain&, const PointSource&,
                                  const FemOptions&, bool, FemState&);

}  // namespace sheaf::detail
