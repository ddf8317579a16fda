// Stresses and strains in each cell, their averages at the nodes, and the estimate of Zienkiewicz
// and Zhu (1987), which is the energy of the difference between the two.

#include "sheaf/solvers/fem/detail/stresses.hpp"

#include "sheaf/solvers/fem/detail/cell_geometry.hpp"

namespace sheaf::detail {

/// Six stresses or fluxes, and six strains.
using PointValues = Small<12, 1>;

/// Calls visit(k, values) for each of a batch's other points. Cells that are not fully integrated
/// extrapolate from their Gauss points. The others give their centre's values where they are
/// pinched, as the tuned recovery does.
template <class Visit>
KOKKOS_FUNCTION void for_other_points(const CellBatch& batch, CellMechanics& cell,
                                      const Visit& visit) {
  const auto values_at = [&](int q) {
    cell.visit(q);
    const Six stress = cell.stress();
    const Six strain = CellMechanics::times(cell.law().compliance, stress);
    const Six thermal = cell.thermal_strain();
    PointValues values;
    for (int c = 0; c < 6; ++c) {
      values.data[c] = batch.components == 1 ? -stress.data[c] : stress.data[c];
      values.data[6 + c] = (strain.data[c] + thermal.data[c]) * (c < 3 ? 1 : 0.5);
    }
    return values;
  };
  const int centre = batch.gauss_points;
  if (batch.formulation == Formulation::full) {
    const PointValues central = values_at(centre);
    const double size = cell.determinant;
    for (int q = centre + 1; q < batch.rule.points; ++q) {
      if (batch.uniform()) {
        visit(q - centre - 1, central);
        continue;
      }
      const PointValues own = values_at(q);
      visit(q - centre - 1, cell.determinant / size < 0.1 ? central : own);
    }
    return;
  }
  Small<8, 12> samples;
  for (int s = 0; s < batch.samples; ++s) values_at(s).store(samples.data, s);
  for (int q = centre + 1; q < batch.rule.points; ++q) {
    Small<1, 8> weights;
    for (int s = 0; s < batch.samples; ++s) weights.data[s] = batch.fit[q * batch.samples + s];
    visit(q - centre - 1, (weights * samples).transposed());
  }
}

struct ScatterStresses {
  CellBatch batch;
  const double* u;
  const int* sites;  ///< (cell, node)
  double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    CellMechanics cell(batch, at);
    cell.deform(u);
    for_other_points(batch, cell, [&](int a, const PointValues& values) {
      double* record = sums + std::int64_t{sites[at * cell.size + a]} * MaterialSites::record;
      for (int c = 0; c < 12; ++c) {
        if (values.data[c] != 0) Kokkos::atomic_add(record + c, values.data[c]);
      }
      Kokkos::atomic_add(record + 12, 1.0);
    });
  }
};

struct ListStresses {
  CellBatch batch;
  const double* u;
  double* list;
  double* energies;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    CellMechanics cell(batch, at);
    cell.deform(u);
    const int count = batch.rule.points - batch.gauss_points - 1;
    for_other_points(batch, cell, [&](int k, const PointValues& values) {
      values.store(list, at * count + k);
      const Law& law = batch.laws[batch.laws_vary ? (at + 1) * batch.rule.points - count + k : 0];
      const Six stress = Six::load(values.data, 0);
      energies[at * count + k] =
          (stress.transposed() * CellMechanics::times(law.compliance, stress)).data[0] / 2;
    });
  }
};

/// Twice each cell's energy, twice that of its error, and its volume.
struct CellEnergies {
  CellBatch batch;
  const double* u;
  const int* sites;
  const double* means;
  int stride;  ///< Three fluxes, or six stresses, for each site.
  double* energies;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    if (batch.skips(at)) return;
    CellMechanics cell(batch, at);
    cell.deform(u);
    const auto energy_of = [&](const Six& stress) {
      return cell.weight() *
             (stress.transposed() * CellMechanics::times(cell.law().compliance, stress)).data[0];
    };
    Small<3, 1> sums;
    for (int q = 0; q < batch.gauss_points; ++q) {
      cell.visit(q);
      Six stress = scaled(cell.stress(), batch.components == 1 ? -1 : 1);
      sums.data[0] += energy_of(stress);
      for (int a = 0; a < cell.size; ++a) {
        const double* mean = means + stride * std::int64_t{sites[at * cell.size + a]};
        for (int c = 0; c < stride; ++c) stress.data[c] -= cell.shape(a) * mean[c];
      }
      sums.data[1] += energy_of(stress);
      sums.data[2] += cell.weight();
    }
    sums.store(energies, at);
  }
};

/// The same for cells of one stress, over which the difference is linear: the integral of its
/// square is a multiple of its squares at the corners and the square of their sum.
template <class Shape, int Width>
struct UniformEnergies {
  static constexpr int dim = Shape::dimension;
  using Values = Small<Width, 1>;

  CellEnergies given;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const CellBatch& batch = given.batch;
    typename Shape::Geometry g(batch.points, batch.cells.nodes + at * Shape::nodes);
    g.visit(batch.rule, 0);
    constexpr int n = Width == 3 ? 1 : dim;
    Small<3, 3> du;
    for (int a = 0; a < Shape::nodes; ++a) {
      const Small<1, dim> slopes = g.gradient(batch.rule, 0, a);
      for (int e = 0; e < n * dim; ++e)
        du(e / dim, e % dim) +=
            given.u[std::int64_t{g.nodes[a]} * n + e / dim] * slopes.data[e % dim];
    }
    const Law& law = batch.laws[0];
    Values strain;
    for (int d = 0; d < 3; ++d) {
      strain.data[d] = Width == 3 ? -du(0, d) : du(d, d);
      if constexpr (Width == 6) strain.data[3 + d] = du(d, (d + 1) % 3) + du((d + 1) % 3, d);
    }
    for (int c = 0; batch.rises != nullptr && c < Width; ++c)
      strain.data[c] -= law.expansion[c] * batch.rises[at];
    const Values stress = times(law.stiffness, strain);
    Values total;
    double squares = 0;
    for (int a = 0; a < Shape::nodes; ++a) {
      Values miss;
      for (int c = 0; c < Width; ++c) {
        miss.data[c] =
            stress.data[c] -
            given.means[given.stride * std::int64_t{given.sites[at * Shape::nodes + a]} + c];
        total.data[c] += miss.data[c];
      }
      squares += energy_of(law, miss);
    }
    const double volume = Kokkos::abs(g.determinant) * batch.thickness / (dim == 2 ? 2 : 6);
    given.energies[3 * at] = volume * energy_of(law, stress);
    given.energies[3 * at + 1] =
        volume * (squares + energy_of(law, total)) / ((dim + 1) * (dim + 2));
    given.energies[3 * at + 2] = volume;
  }

  KOKKOS_FORCEINLINE_FUNCTION static Values times(const double (&matrix)[6][6], const Values& v) {
    Values product;
    for (int e = 0; e < Width * Width; ++e)
      product.data[e % Width] += matrix[e / Width][e % Width] * v.data[e / Width];
    return product;
  }

  KOKKOS_FORCEINLINE_FUNCTION static double energy_of(const Law& law, const Values& stress) {
    return (stress.transposed() * times(law.compliance, stress)).data[0];
  }
};

/// Over the cells whose first node is an own one.
template <class Exec>
void add_energies(const Exec& exec, const Cells& cells, int own_nodes, const Vector<Exec>& energies,
                  std::array<double, 3>& totals) {
  std::array<double, 3> sums{};
  Kokkos::parallel_reduce(
      "sheaf::Fem::add_energies", Range<Exec>(exec, 0, cells.count),
      KOKKOS_LAMBDA(std::int64_t cell, double& energy, double& error, double& volume) {
        if (cells.nodes[cell * cells.size] >= own_nodes) return;
        energy += energies(3 * cell);
        error += energies(3 * cell + 1);
        volume += energies(3 * cell + 2);
      },
      sums[0], sums[1], sums[2]);
  for (int k = 0; k < 3; ++k) totals[k] += sums[k];
}

template <class Exec>
std::vector<double> shares_of(const Exec& exec, const Vector<Exec>& energies, double norm) {
  const auto shares = allocate<double>(exec, "sheaf::Fem::errors", energies.size() / 3);
  Kokkos::parallel_for(
      "sheaf::Fem::errors", Range<Exec>(exec, 0, shares.size()), KOKKOS_LAMBDA(std::int64_t cell) {
        shares(cell) = Kokkos::sqrt(Kokkos::max(energies(3 * cell + 1), 0.0) / norm);
      });
  return download(exec, shares);
}

namespace {

template <class Exec>
void find_energies(const Exec& exec, const CellEnergies& kernel) {
  const auto launch = [&](const auto& chosen) {
    Kokkos::parallel_for("sheaf::Fem::energies", Range<Exec>(exec, 0, kernel.batch.cells.count),
                         chosen);
  };
  if (!kernel.batch.uniform()) return launch(kernel);
  const bool scalar = kernel.batch.components == 1;
  if (kernel.batch.cells.dimension == 2) {
    scalar ? launch(UniformEnergies<ShapeTag<2, 3>, 3>{kernel})
           : launch(UniformEnergies<ShapeTag<2, 3>, 6>{kernel});
  } else {
    scalar ? launch(UniformEnergies<ShapeTag<3, 4>, 3>{kernel})
           : launch(UniformEnergies<ShapeTag<3, 4>, 6>{kernel});
  }
}

template <class Exec>
void estimate_errors(Continuum<Exec>& body, const Subdomain& part, const Vector<Exec>& u,
                     const SiteCells<Exec>& cells, const Vector<Exec, const double>& means,
                     FemState& state) {
  add_up_errors(
      body, part,
      [&](int b, double* energies) {
        body.for_each_batch(b, 2, {}, [&](const CellBatch& batch, std::int64_t first) {
          find_energies(body.mesh.exec, {batch, u.data(), cells.of(b, batch, first), means.data(),
                                         batch.components == 1 ? 3 : 6, energies + 3 * first});
        });
      },
      state);
}

}  // namespace

template <class Exec>
void add_up_errors(Continuum<Exec>& body, const Subdomain& part,
                   const std::function<void(int, double*)>& find, FemState& state) {
  const Exec& exec = body.mesh.exec;
  state.cell_errors.assign(body.block_materials.size(), {});
  std::array<double, 3> totals{};
  std::vector<Vector<Exec>> all(body.block_materials.size());
  for (const int b : body.blocks()) {
    const CellBlock& block = body.mesh.host.blocks[b];
    const auto energies = allocate<double>(exec, "sheaf::Fem::energies", 3 * block.cells());
    find(b, energies.data());
    add_energies(exec, body.mesh.blocks[b], body.mesh.own_nodes, energies, totals);
    all[b] = energies;
  }
  reduce_all(part.nodes.communicator(), Reduce::sum, totals);
  const double norm = std::max(totals[0] + totals[1], 1e-300);
  for (const int b : body.blocks()) state.cell_errors[b] = shares_of(exec, all[b], norm);
  state.volume = totals[2];
  state.strain_energy = totals[0] / 2;
  state.discretization_error = std::sqrt(totals[1] / norm);
}

template <class Exec>
void recover_in_detail(Continuum<Exec>& body, const Subdomain& part, const Vector<Exec>& u,
                       bool details, FemState& state) {
  const Exec& exec = body.mesh.exec;
  const MaterialSites sites(body.mesh.host, body.block_materials);
  const SiteCells<Exec> cells(body, sites);
  const auto sums =
      zeros<double>(exec, "sheaf::Fem::derived", sites.count() * MaterialSites::record);
  for (const int b : body.blocks()) {
    body.for_each_batch(
        b, -1, reference(body.mesh.blocks[b].element).nodes,
        [&](const CellBatch& batch, std::int64_t first) {
          Kokkos::parallel_for(
              "sheaf::Fem::stresses", Range<Exec>(exec, 0, batch.cells.count),
              ScatterStresses{batch, u.data(), cells.of(b, batch, first), sums.data()});
        });
  }
  const int width = components_of(body.problem.physics) == 1 ? 3 : 6;
  sites.average(download(exec, sums), width, details, part, state);
  if (!details) return;
  state.materials = body.block_materials;
  estimate_errors(
      body, part, u, cells,
      Vector<Exec, const double>(upload(exec, "sheaf::Fem::means", sites.stresses(state, width))),
      state);
}

template <class Exec>
void add_details(Continuum<Exec>& body, const Subdomain& part, const Vector<Exec>& u,
                 FemState& state) {
  if (components_of(body.problem.physics) > 1) {
    const Law law = laws_at(body.problem, 0, Point{})[0];
    state.strain.assign(state.derived.size(), 0);
    for (std::size_t first = 0; first < state.strain.size(); first += 6) {
      const Six strain = CellMechanics::times(law.compliance, Six::load(&state.derived[first], 0));
      for (int c = 0; c < 6; ++c) state.strain[first + c] = strain.data[c] * (c < 3 ? 1 : 0.5);
    }
  }
  state.materials = body.block_materials;
  estimate_errors(
      body, part, u, SiteCells<Exec>(body),
      borrow(body.mesh.exec, "sheaf::Fem::means", std::span<const double>(state.derived)), state);
}

template <class Exec>
void sample_cells(Continuum<Exec>& body, const Vector<Exec>& u, const FemOptions& options,
                  FemState& state) {
  const Exec& exec = body.mesh.exec;
  state.at_points.assign(body.block_materials.size(), {});
  state.energy_at_points = state.at_points;
  for (const int b : body.blocks()) {
    const Cells& cells = body.mesh.blocks[b];
    const auto found = options.cell_points.find(cells.element);
    if (found == options.cell_points.end()) continue;
    const std::int64_t each = PointValues::size * std::ssize(found->second);
    const auto list = allocate<double>(exec, "sheaf::Fem::at_points", cells.count * each);
    const auto energies =
        allocate<double>(exec, "sheaf::Fem::at_points", list.size() / PointValues::size);
    body.for_each_batch(b, -1, found->second, [&](const CellBatch& batch, std::int64_t first) {
      Kokkos::parallel_for("sheaf::Fem::at_points", Range<Exec>(exec, 0, batch.cells.count),
                           ListStresses{batch, u.data(), list.data() + first * each,
                                        energies.data() + first * each / PointValues::size});
    });
    state.at_points[b] = download(exec, list);
    state.energy_at_points[b] = download(exec, energies);
  }
}

template void add_up_errors(Continuum<Instance>&, const Subdomain&,
                            const std::function<void(int, double*)>&, FemState&);
template void recover_in_detail(Continuum<Instance>&, const Subdomain&, const Vector<Instance>&,
                                bool, FemState&);
template void add_details(Continuum<Instance>&, const Subdomain&, const Vector<Instance>&,
                          FemState&);
template void sample_cells(Continuum<Instance>&, const Vector<Instance>&, const FemOptions&,
                           FemState&);

}  // namespace sheaf::detail
