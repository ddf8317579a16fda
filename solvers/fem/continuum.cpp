#include "sheaf/solvers/fem/detail/continuum.hpp"

#include <algorithm>

#include "sheaf/solvers/fem/detail/assembly.hpp"

namespace sheaf::detail {

/// A row is the forces that one unit displacement brings. A thread has `run` nodes of a cell.
template <class Exec>
struct ScatterStiffness {
  CellBatch batch;
  BlockRows<Exec> matrix;
  double scale;
  int run;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const int threads = batch.cells.size / run;
    if (batch.skips(at / threads)) return;
    CellMechanics cell(batch, at / threads);
    for (int k = 0; k < run; ++k) add_rows(cell, static_cast<int>(at % threads) * run + k);
  }

  /// Of the unit displacements of node a, one in each column.
  KOKKOS_FUNCTION Small<6, 3> strains(const CellMechanics& cell, int a) const {
    Small<3, 6> each;
    for (int c = 0; c < matrix.n; ++c) {
      double u[3] = {};
      u[c] = 1;
      Six strain;
      cell.add_strain(cell.gradient[a], cell.hoop(a), u, strain);
      strain.store(each.data, c);
    }
    return each.transposed();
  }

  KOKKOS_FUNCTION Small<6, 3> stresses(const CellMechanics& cell, const Small<6, 3>& of) const {
    return Small<6, 6>::load(cell.law().stiffness[0], 0) * scaled(of, cell.weight());
  }

  KOKKOS_FUNCTION void add_rows(CellMechanics& cell, int a) const {
    Small<CellMechanics::most_modes, 3> amplitudes;
    if (cell.enhanced()) {
      for (int q = 0; q < batch.gauss_points; ++q) {
        cell.visit(q);
        amplitudes.add_product(cell.modes().transposed(), stresses(cell, strains(cell, a)));
      }
      amplitudes = cell.relax(amplitudes);
    }
    double sums[3][most_nodes][3] = {};
    for (int q = 0; q < batch.gauss_points; ++q) {
      cell.visit(q);
      Small<6, 3> strain = strains(cell, a);
      if (cell.enhanced()) strain.add_product(cell.modes(), amplitudes);
      const Small<3, 6> each = stresses(cell, strain).transposed();
      for (int c = 0; c < matrix.n; ++c) {
        const Six stress = Six::load(each.data, c);
        for (int b = 0; b < cell.size; ++b) cell.add_force(b, stress, sums[c][b]);
      }
    }
    const int stride = matrix.stride(cell.nodes[a]);
    for (int b = 0; b < cell.size; ++b) {
      double* block = matrix.block(cell.nodes[a], cell.nodes[b]);
      for (int c = 0; c < matrix.n; ++c) {
        for (int d = 0; d < matrix.n; ++d)
          Kokkos::atomic_add(block + c * stride + d, scale * sums[c][b][d]);
      }
    }
  }
};

/// The integral of grad(a) . stress grad(b). One thread for each node of each cell.
template <class Exec>
struct ScatterGeometric {
  CellBatch batch;
  BlockRows<Exec> matrix;
  const double* u;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    if (batch.skips(at / batch.cells.size)) return;
    CellMechanics cell(batch, at / batch.cells.size);
    cell.deform(u);
    const auto a = static_cast<int>(at % cell.size);
    double sums[most_nodes] = {};
    double rings[most_nodes] = {};
    for (int q = 0; q < batch.gauss_points; ++q) {
      cell.visit(q);
      const Six stress = scaled(cell.stress(), cell.weight());
      double pull[3] = {};
      cell.add_force(a, stress, pull);
      const double ring = cell.hoop(a) * stress.data[2];
      pull[0] -= ring;
      for (int b = 0; b < cell.size; ++b) {
        for (int d = 0; d < 3; ++d) sums[b] += pull[d] * cell.gradient[b][d];
        rings[b] += ring * cell.hoop(b);
      }
    }
    const int stride = matrix.stride(cell.nodes[a]);
    for (int b = 0; b < cell.size; ++b) {
      double* block = matrix.block(cell.nodes[a], cell.nodes[b]);
      for (int c = 0; c < matrix.n; ++c)
        Kokkos::atomic_add(block + c * stride + c, sums[b] + (c == 0 ? rings[b] : 0));
    }
  }
};

struct ScatterForces {
  CellBatch batch;
  const double* u;
  double scale;
  double* f;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    if (batch.skips(at)) return;
    CellMechanics cell(batch, at);
    cell.deform(u);
    double sums[most_nodes][3] = {};
    for (int q = 0; q < batch.gauss_points; ++q) {
      cell.visit(q);
      const Six stress = scaled(cell.stress(), scale * cell.weight());
      for (int a = 0; a < cell.size; ++a) cell.add_force(a, stress, sums[a]);
    }
    for (int a = 0; a < cell.size; ++a) {
      for (int c = 0; c < batch.components; ++c)
        Kokkos::atomic_add(f + std::int64_t{cell.nodes[a]} * batch.components + c, sums[a][c]);
    }
  }
};

template <class Exec>
Continuum<Exec>::Continuum(DeviceMesh<Exec>& body, const FemProblem& given,
                           const std::vector<int>& materials, int quadrature)
    : mesh(body), problem(given), block_materials(materials), quadrature_(quadrature) {
  for (int b = 0; b < std::ssize(materials); ++b) {
    if (materials[b] >= 0) blocks_.push_back(b);
  }
  std::vector<Law> laws(problem.materials.size());
  for (int m = 0; m < std::ssize(laws); ++m) {
    if (!law_varies(problem.materials[m])) laws[m] = laws_at(problem, m, Point{})[0];
  }
  laws_ = upload(mesh.exec, "sheaf::Fem::laws", laws);
  temperatures_.resize(materials.size());
}

template <class Exec>
Formulation Continuum<Exec>::formulation(int block) const {
  return formulation_of(problem, block_materials[block], mesh.blocks[block].element);
}

template <class Exec>
bool Continuum<Exec>::tuned_stiffness() const {
  const Formulation first = problem.materials[0].formulation;
  return !mesh.revolved && !has_modes(first) &&
         std::ranges::all_of(problem.materials, [&](const Material& material) {
           return is_plain(material) && material.formulation == first;
         });
}

template <class Exec>
bool Continuum<Exec>::tuned_recovery() const {
  // Every rank has every block, if only empty, so all decide alike.
  return tuned_stiffness() && !heated() && problem.materials[0].formulation == Formulation::full &&
         std::ranges::all_of(mesh.host.blocks, [](const CellBlock& block) {
           return reference(block.element).has_tuned_kernels();
         });
}

/// A thermal strain of higher order than the cell's own strain would leave false stresses.
template <class Exec>
int Continuum<Exec>::sample_points(int block) const {
  return has_modes(formulation(block)) ? 2 : reference(mesh.blocks[block].element).order;
}

template <class Exec>
int Continuum<Exec>::gauss_points(int block, bool curved) const {
  const Reference& element = reference(mesh.blocks[block].element);
  if (formulation(block) != Formulation::full) return 2;
  if (quadrature_ > 0) return quadrature_;
  if (mesh.revolved || law_varies(problem.materials[block_materials[block]]))
    return element.order + 1;
  return stiffness_points(element, curved, components_of(problem.physics) > 1);
}

template <class Exec>
std::vector<double> Continuum<Exec>::samples_of(int b, const Field& field,
                                                const std::vector<double>& nodal) const {
  const CellBlock& block = mesh.host.blocks[b];
  const Reference& element = reference(block.element);
  const std::vector<Point> points = gauss_rule(element.cell, sample_points(b)).points;
  if (nodal.empty() && field.function)
    return evaluate(field, positions_in(mesh.host, block, 0, block.cells(), points), 0);
  std::vector<double> values(block.cells() * points.size(), nodal.empty() ? field.constant : 0);
  for (std::size_t s = 0; !nodal.empty() && s < points.size(); ++s) {
    const std::vector<double> shape = element.shape(points[s]);
    for (std::size_t k = 0; k < block.nodes.size(); ++k)
      values[k / shape.size() * points.size() + s] +=
          shape[k % shape.size()] * nodal[block.nodes[k]];
  }
  return values;
}

template <class Exec>
void Continuum<Exec>::set_temperature(const NodalField* temperature, const Subdomain& part) {
  // An initial state acts as part of the thermal strain.
  NodalField unchanged;
  if (temperature == nullptr && std::ranges::any_of(problem.materials, has_initial_state))
    temperature = &(unchanged = {problem.reference_temperature, problem.unstrained_temperature});
  rises_.assign(temperature == nullptr ? 0 : block_materials.size(), {});
  temperatures_.resize(block_materials.size());
  const std::vector<double> nodal =
      temperature == nullptr ? std::vector<double>() : part.here(temperature->nodal);
  const std::vector<double> unstrained = part.here(problem.unstrained_temperature);
  for (const int b : blocks_) {
    const bool softens = elastic_law_depends_on_temperature(problem.materials[block_materials[b]]);
    if (temperature == nullptr && !softens) continue;
    Temperatures own;
    own.unstrained = samples_of(b, problem.reference_temperature, unstrained);
    own.now = temperature == nullptr ? own.unstrained : samples_of(b, temperature->field, nodal);
    if (softens && own.now != temperatures_[b].now) {
      temperatures_[b] = own;
      std::erase_if(kept_laws_, [b](const auto& kept) { return kept.first.first == b; });
    }
    if (temperature == nullptr) continue;
    std::ranges::transform(own.now, own.unstrained, own.now.begin(), std::minus());
    rises_[b] = upload(mesh.exec, "sheaf::Fem::temperature", own.now);
  }
}

template <class Exec>
Quadrature Continuum<Exec>::material_points(int block) const {
  const Reference& element = reference(mesh.blocks[block].element);
  if (quadrature_ > 0 || !element.cell.is_simplex())
    return gauss_rule(element.cell, formulation(block) != Formulation::full ? 2
                                    : quadrature_ > 0                       ? quadrature_
                                                      : exact_points(element));
  return element.order == 1 && !mesh.revolved ? gauss_rule(element.cell, 1)
                                              : symmetric_rule(element.cell);
}

template <class Exec>
typename Continuum<Exec>::Tables& Continuum<Exec>::tables(int block, const Quadrature& rule,
                                                          const std::vector<Point>& other_points) {
  const Reference& element = reference(mesh.blocks[block].element);
  Tables& made = tables_[{element.element, rule.points, sample_points(block), other_points}];
  if (made.gauss_points > 0) return made;
  made.at = rule;
  made.gauss_points = static_cast<int>(made.at.points.size());
  std::vector<Point>& all = made.at.points;
  all.push_back(gauss_rule(element.cell, 1).points[0]);
  all.insert(all.end(), other_points.begin(), other_points.end());
  made.at.weights.resize(all.size());
  std::vector<double> places;
  for (const Point& xi : all) {
    for (const double coordinate : xi) places.push_back(2 * coordinate - 1);
  }
  made.places = upload(mesh.exec, "sheaf::Fem::places", places);
  made.fit_on_host = fit_weights(element, gauss_rule(element.cell, sample_points(block)), all);
  made.fit = upload(mesh.exec, "sheaf::Fem::fit", made.fit_on_host);
  return made;
}

template <class Exec>
Vector<Exec, Law> Continuum<Exec>::varying_laws(int block, const Tables& t, std::int64_t first,
                                                std::int64_t count) const {
  const std::size_t points = t.at.points.size();
  const std::size_t samples = t.fit_on_host.size() / points;
  const auto at_points = [&](const std::vector<double>& sampled) {
    std::vector<double> values(sampled.empty() ? 0 : count * points);
    for (std::size_t k = 0; k < values.size(); ++k) {
      for (std::size_t s = 0; s < samples; ++s)
        values[k] +=
            t.fit_on_host[k % points * samples + s] * sampled[(first + k / points) * samples + s];
    }
    return values;
  };
  const auto& [now, unstrained] = temperatures_[block];
  // From just inside, so that a property may jump at a face.
  const CellBlock& cells = mesh.host.blocks[block];
  std::vector<Law> laws = laws_at(problem, block_materials[block],
                                  positions_in(mesh.host, cells, first, count, t.at.points, 1e-9),
                                  {at_points(now), at_points(unstrained)});
  const auto& initial = problem.materials[block_materials[block]].initial_by_cell;
  for (std::size_t k = 0; initial && k < laws.size(); ++k) {
    const auto cell = static_cast<std::int64_t>(first + k / points);
    const std::int64_t tag = cells.tags.empty() ? cell + 1 : cells.tags[cell];  // as on a piece
    add_initial_state(problem.physics, initial(tag, t.at.points[k % points]), laws[k]);
  }
  return upload(mesh.exec, "sheaf::Fem::laws", laws);
}

template <class Exec>
void Continuum<Exec>::run_batches(int block, Tables& t, int curved, bool keeps_laws,
                                  const BatchWork& work) {
  const Cells& cells = mesh.blocks[block];
  const int material = block_materials[block];
  const bool varies = law_varies(problem.materials[material]);
  CellBatch batch{cells,
                  mesh.points.data(),
                  mesh.flags.data(),
                  curved,
                  components_of(problem.physics),
                  mesh.revolved,
                  problem.thickness,
                  formulation(block),
                  mesh.rule(cells.element, t.at, t.rule),
                  t.gauss_points,
                  t.places.data(),
                  laws_.data() + material,
                  varies,
                  static_cast<int>(t.fit.size() / t.at.points.size()),
                  t.fit.data(),
                  nullptr};
  const int step = varies       ? (1 << 16) / batch.rule.points
                   : keeps_laws ? (1 << 21) / batch.rule.points
                                : cells.count;
  for (std::int64_t first = 0; first < cells.count; first += step) {
    batch.cells.first = cells.first + static_cast<int>(first);
    batch.cells.nodes = cells.nodes + first * cells.size;
    batch.cells.count = static_cast<int>(std::min<std::int64_t>(step, cells.count - first));
    if (heated()) batch.rises = rises_[block].data() + first * batch.samples;
    Vector<Exec, Law> passing;
    if (varies) {
      Vector<Exec, Law>& laws = keeps_laws ? kept_laws_[{block, first}] : passing;
      if (laws.size() == 0) laws = varying_laws(block, t, first, batch.cells.count);
      batch.laws = laws.data();
    }
    work(batch, first);
    mesh.exec.fence();
  }
}

template <class Exec>
void Continuum<Exec>::for_each_batch(int block, int least_points,
                                     const std::vector<Point>& other_points,
                                     const BatchWork& work) {
  const auto points = [&](bool curved) {
    if (least_points < 0 && formulation(block) == Formulation::full) return 1;
    return std::max(gauss_points(block, curved), least_points);
  };
  const bool twice = points(false) != points(true);
  for (int curved = 0; curved <= (twice ? 1 : 0); ++curved) {
    const Quadrature rule =
        gauss_rule(reference(mesh.blocks[block].element).cell, points(curved == 1));
    run_batches(block, tables(block, rule, other_points), twice ? curved : -1, false, work);
  }
}

template <class Exec>
void Continuum<Exec>::at_material_points(int block, const BatchWork& work) {
  Tables*& known = material_tables_[block];
  if (known == nullptr) known = &tables(block, material_points(block), {});
  run_batches(block, *known, -1, true, work);
}

template <class Exec>
void Continuum<Exec>::add_stiffness(const Graph<Exec>& graph, double scale,
                                    const Vector<Exec>& values) {
  const bool tuned = tuned_stiffness();
  for (const int block : blocks_) {
    if (tuned && reference(mesh.blocks[block].element).has_tuned_kernels()) continue;
    for_each_batch(block, 0, {}, [&](const CellBatch& batch, std::int64_t) {
      const int run = is_host<Exec> ? batch.cells.size : 1;
      Kokkos::parallel_for(
          "sheaf::Fem::general_stiffness",
          Range<Exec>(mesh.exec, 0, std::int64_t{batch.cells.count} * batch.cells.size / run),
          ScatterStiffness<Exec>{batch, {graph, batch.components, values.data()}, scale, run});
    });
  }
}

template <class Exec>
void Continuum<Exec>::add_geometric_stiffness(const Graph<Exec>& graph, const Vector<Exec>& u,
                                              const Vector<Exec>& values) {
  for (const int block : blocks_) {
    for_each_batch(block, 0, {}, [&](const CellBatch& batch, std::int64_t) {
      Kokkos::parallel_for(
          "sheaf::Fem::geometric_stiffness",
          Range<Exec>(mesh.exec, 0, std::int64_t{batch.cells.count} * batch.cells.size),
          ScatterGeometric<Exec>{batch, {graph, batch.components, values.data()}, u.data()});
    });
  }
}

template <class Exec>
void Continuum<Exec>::add_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f) {
  for (const int block : blocks_) {
    for_each_batch(block, 0, {}, [&](const CellBatch& batch, std::int64_t) {
      Kokkos::parallel_for("sheaf::Fem::forces", Range<Exec>(mesh.exec, 0, batch.cells.count),
                           ScatterForces{batch, u.data(), scale, f.data()});
    });
  }
}

template class Continuum<Instance>;

}  // namespace sheaf::detail
