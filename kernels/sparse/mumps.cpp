// ICNTL, INFOG and RINFOG are numbered as in the MUMPS 5.5 users' guide.

#include "sheaf/kernels/sparse/detail/mumps.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

#include <dlfcn.h>
#include <dmumps_c.h>
#ifdef SHEAF_MUMPS_PARALLEL
#include <mpi.h>
#endif

#include "sheaf/kernels/dense/detail/blas_buffers.hpp"

namespace sheaf::detail {
namespace {

using Entry = void (*)(DMUMPS_STRUC_C*);

#ifdef SHEAF_MUMPS_PARALLEL

Entry load(const std::string& path, int binding) {
  // By its name alone first, so that an archive's own copy is found.
  void* library = dlopen(path.substr(path.rfind('/') + 1).c_str(), RTLD_LAZY | binding);
  if (library == nullptr) library = dlopen(path.c_str(), RTLD_LAZY | binding);
  if (library == nullptr)
    throw std::invalid_argument("MUMPS could not be loaded: " + std::string(dlerror()));
  return reinterpret_cast<Entry>(dlsym(library, "dmumps_c"));
}

/// Both libraries export the same names, and the sequential one has stand-ins for MPI's, which it
/// must find before the real ones.
Entry entry_for(const Communicator& comm) {
  if (comm.size() > 1) {
    static const Entry parallel = load(SHEAF_MUMPS_PARALLEL, RTLD_LOCAL);
    return parallel;
  }
#ifdef __SANITIZE_ADDRESS__
  // The sanitizer refuses RTLD_DEEPBIND. This serves while no Fortran MPI is loaded.
  constexpr int binding = RTLD_LOCAL;
#else
  constexpr int binding = RTLD_DEEPBIND;
#endif
  static const Entry sequential = load(SHEAF_MUMPS_SEQUENTIAL, binding);
  return sequential;
}

bool ranks_have_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

#else

Entry entry_for(const Communicator& /*comm*/) { return dmumps_c; }
bool ranks_have_ended() { return false; }

#endif

enum Job { finish = -2, start = -1, analysis = 1, factorization = 2, solution = 3 };

constexpr int any_communicator = -987654;

}  // namespace

struct Mumps::State {
  Entry entry;
  bool spread;
  DMUMPS_STRUC_C id{};

  MUMPS_INT& icntl(int number) { return id.icntl[number - 1]; }
  [[nodiscard]] MUMPS_INT infog(int number) const { return id.infog[number - 1]; }

  int run(Job job) {
    static std::mutex turn;  // instances share the variables of its Fortran modules
    const std::scoped_lock lock(turn);
    id.job = job;
    entry(&id);
    return std::min(infog(1), 0);
  }

  /// MUMPS writes to none of these.
  void point_to(const Triplets& entries) {
    (spread ? id.nnz_loc : id.nnz) = std::ssize(entries.rows);
    (spread ? id.irn_loc : id.irn) = const_cast<int*>(entries.rows.data());
    (spread ? id.jcn_loc : id.jcn) = const_cast<int*>(entries.columns.data());
    (spread ? id.a_loc : id.a) =
        entries.values.empty() ? nullptr : const_cast<double*>(entries.values.data());
  }

  /// Returns false if the matrix is singular.
  [[nodiscard]] bool succeeded(int status) const {
    if (status == -6 || status == -10 || status == -40) return false;
    if (status == -5 || status == -7 || status == -13) throw std::bad_alloc();
    if (status < 0) {
      throw std::runtime_error("MUMPS failed with INFOG(1) = " + std::to_string(status) +
                               " and INFOG(2) = " + std::to_string(infog(2)));
    }
    return true;
  }
};

bool Mumps::built_in() { return true; }

Mumps::Mumps(const Communicator& comm, std::int64_t size, Pivoting pivoting)
    : state_(std::make_unique<State>(State{entry_for(comm), comm.size() > 1})) {
  State& s = *state_;
  s.id.sym = static_cast<int>(pivoting);
  s.id.par = 1;
  s.id.comm_fortran = s.spread ? comm.handle() : any_communicator;
  (void)s.succeeded(s.run(start));
  s.id.n = static_cast<int>(size);
  s.icntl(1) = s.icntl(2) = s.icntl(3) = s.icntl(4) = 0;  // it prints nothing
  // ScaLAPACK would leave the last front out of the inertia.
  s.icntl(13) = pivoting == Pivoting::symmetric ? 1 : 0;
  s.icntl(18) = s.spread ? 3 : 0;
}

Mumps::~Mumps() {
  // Finishing takes all the ranks, and an exception may have reached only this one.
  if (state_->spread && (std::uncaught_exceptions() > 0 || ranks_have_ended())) return;
  state_->run(finish);
}

bool Mumps::analyse(const Triplets& entries, std::span<const int> position, int block,
                    bool keeps_factor) {
  State& s = *state_;
  s.point_to(entries);
  s.id.perm_in = const_cast<int*>(position.data());
  s.icntl(7) = position.empty() ? 2 : 1;
  s.icntl(15) = block > 1 && !s.spread ? -block : 0;
  s.icntl(31) = keeps_factor ? 0 : 1;
  return s.succeeded(s.run(analysis));
}

FactorSize Mumps::size() const {
  const State& s = *state_;
  const double entries = s.infog(20);
  return {entries < 0 ? -1e6 * entries : entries, s.id.rinfog[0], 1e6 * s.infog(16)};
}

bool Mumps::factor(const Triplets& entries) {
  State& s = *state_;
  reserve_blas_buffers();
  s.point_to(entries);
  int status = s.run(factorization);
  // Pivots that are put off make fronts larger than the analysis foresaw.
  const auto short_of_room = [&] {
    return status == -8 || status == -9 || status == -17 || status == -20;
  };
  for (; short_of_room() && s.icntl(14) < 100000; status = s.run(factorization)) s.icntl(14) *= 4;
  return s.succeeded(status);
}

std::int64_t Mumps::negative_pivots() const { return state_->infog(12); }

void Mumps::solve(double* columns, int count, bool transposed) {
  State& s = *state_;
  s.id.rhs = columns;
  s.id.nrhs = count;
  s.id.lrhs = s.id.n;
  s.icntl(9) = transposed ? 0 : 1;
  (void)s.succeeded(s.run(solution));
}

}  // namespace sheaf::detail
