#include <array>
#include <stdexcept>
#include <string>

#include <mpi.h>

#include "sheaf/kernels/dense/detail/blas_buffers.hpp"
#include "sheaf/kernels/ranks/detail/scalapack.hpp"

// ScaLAPACK has no header. The routines written in Fortran take their strings' lengths last.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdpotrf_(const char* uplo, const int* n, double* a, const int* ia, const int* ja,
              const int* desca, int* info, std::size_t uplo_length);
void pdpotri_(const char* uplo, const int* n, double* a, const int* ia, const int* ja,
              const int* desca, int* info, std::size_t uplo_length);
void pdsyrk_(const char* uplo, const char* trans, const int* n, const int* k, const double* alpha,
             const double* a, const int* ia, const int* ja, const int* desca, const double* beta,
             double* c, const int* ic, const int* jc, const int* descc);
using Triangular = void(const char* side, const char* uplo, const char* trans, const char* diag,
                        const int* m, const int* n, const double* alpha, const double* a,
                        const int* ia, const int* ja, const int* desca, double* b, const int* ib,
                        const int* jb, const int* descb);
Triangular pdtrsm_;
Triangular pdtrmm_;

// The depth of the local products in PBLAS, which asks to be tuned by replacing this routine. Its
// own 32 passes over the matrix four times for each block. A program's own definition wins.
[[gnu::weak]] int pilaenv_(const int* /*context*/, const char* /*precision*/) {
  return sheaf::detail::CyclicAxis::block;
}
}
// NOLINTEND(readability-identifier-naming)

namespace sheaf::detail::scalapack {
namespace {

constexpr int first = 1;
constexpr double one = 1;

struct Described {
  explicit Described(const CyclicMatrix& a)
      : data(a.local().data),
        height(static_cast<int>(a.height())),
        width(static_cast<int>(a.width())),
        fields{dense,
               *a.grid().context,
               height,
               width,
               CyclicAxis::block,
               CyclicAxis::block,
               0,
               0,
               static_cast<int>(a.local().stride)} {}

  static constexpr int dense = 1;
  double* data;
  int height;
  int width;
  std::array<int, 9> fields;
};

void apply(Triangular& routine, const Described& l, bool transposed, const Described& b) {
  routine("L", "L", transposed ? "T" : "N", "N", &b.height, &b.width, &one, l.data, &first, &first,
          l.fields.data(), b.data, &first, &first, b.fields.data());
}

[[noreturn]] void fail(const std::string& routine, int info) {
  throw std::logic_error("ScaLAPACK's " + routine + " failed with status " + std::to_string(info));
}

}  // namespace

std::shared_ptr<const int> make_context(const Communicator& ranks, const GridShape& shape) {
  reserve_blas_buffers();
  const int handle = Csys2blacs_handle(MPI_Comm_f2c(ranks.handle()));
  int context = handle;
  Cblacs_gridinit(&context, "Row", shape.rows.ranks, shape.columns.ranks);
  Cfree_blacs_system_handle(handle);
  return {new int(context), [](const int* own) {
            int ended = 0;
            MPI_Finalized(&ended);
            if (ended == 0) Cblacs_gridexit(*own);
            delete own;
          }};
}

bool factor(CyclicMatrix& a) {
  const Described d(a);
  int info = 0;
  pdpotrf_("L", &d.height, d.data, &first, &first, d.fields.data(), &info, 1);
  if (info < 0) fail("pdpotrf", info);
  return info == 0;
}

void invert(CyclicMatrix& l) {
  const Described d(l);
  int info = 0;
  pdpotri_("L", &d.height, d.data, &first, &first, d.fields.data(), &info, 1);
  if (info != 0) fail("pdpotri", info);
}

void solve(const CyclicMatrix& l, bool transposed, CyclicMatrix& b) {
  apply(pdtrsm_, Described(l), transposed, Described(b));
}

void multiply(const CyclicMatrix& l, CyclicMatrix& b) {
  apply(pdtrmm_, Described(l), false, Described(b));
}

void subtract_square(const CyclicMatrix& v, CyclicMatrix& c) {
  const Described from(v);
  const Described to(c);
  constexpr double minus_one = -1;
  pdsyrk_("L", "T", &from.width, &from.height, &minus_one, from.data, &first, &first,
          from.fields.data(), &one, to.data, &first, &first, to.fields.data());
}

}  // namespace sheaf::detail::scalapack
