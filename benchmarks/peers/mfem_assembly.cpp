// Times MFEM's assembly on a cube of tetrahedra, for fem.py. Each rank assembles its own slab, and
// the exchange between ranks is left out, in MFEM's favour.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include <mfem.hpp>

namespace {

double median_assembly(mfem::Mesh& mesh, bool elasticity) {
  const mfem::H1_FECollection linear(1, 3);
  mfem::ConstantCoefficient one(1);
  std::array<double, 3> times{};
  for (double& seconds : times) {
    mfem::FiniteElementSpace space(&mesh, &linear, elasticity ? 3 : 1, mfem::Ordering::byVDIM);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    mfem::BilinearForm form(&space);
    mfem::BilinearFormIntegrator* integrator = nullptr;
    if (elasticity) {
      integrator = new mfem::ElasticityIntegrator(one, one);
    } else {
      integrator = new mfem::DiffusionIntegrator;
      form.UsePrecomputedSparsity();  // faster, and only for scalars
    }
    integrator->SetIntRule(&mfem::IntRules.Get(mfem::Geometry::TETRAHEDRON, 0));
    form.AddDomainIntegrator(integrator);
    form.Assemble();
    form.Finalize();
    MPI_Barrier(MPI_COMM_WORLD);
    seconds = MPI_Wtime() - start;
  }
  std::sort(times.begin(), times.end());
  return times[1];
}

}  // namespace

int main(int argc, char** argv) {
  mfem::Mpi::Init(argc, argv);
  const int cells = std::atoi(argv[1]);
  const int ranks = mfem::Mpi::WorldSize();
  const int layers = (cells + mfem::Mpi::WorldRank()) / ranks;  // together, all of them
  mfem::Mesh mesh =
      mfem::Mesh::MakeCartesian3D(cells, cells, std::max(layers, 1), mfem::Element::TETRAHEDRON);
  const double poisson = median_assembly(mesh, false);
  const double elasticity = median_assembly(mesh, true);
  if (mfem::Mpi::Root())
    std::printf("{\"poisson\": %g, \"elasticity\": %g}\n", poisson, elasticity);
}
