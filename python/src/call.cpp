#include "call.hpp"

#include <atomic>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <system_error>

#include <fmt/format.h>
#include <omp.h>
#include <pthread.h>

#include "input/document.hpp"
#include "sheaf/formats/file.hpp"
#include "sheaf/solvers/gp/gp.hpp"
#include "sheaf/solvers/scope.hpp"

namespace sheaf::python {
namespace {

using namespace std::chrono_literals;

/// How often a call takes the GIL to look for signals.
constexpr auto look_every = 50ms;

struct Runtime {
  std::recursive_timed_mutex turn;

  // Under `turn`.
  std::optional<Scope> scope;
  Call* current = nullptr;
  std::chrono::duration<double> inside{};  ///< Of all calls, for the benchmark of what Python adds.

  // Under the GIL.
  int calls = 0;  ///< Running or waiting.
  std::set<Resident*> residents;
  std::vector<std::shared_ptr<void>> dropped;  ///< By their owners, while another thread worked.
  nb::object feedback;                         ///< The module that warns and shows progress.

  std::atomic<bool> ending = false;
  std::thread::id ended_by;
  const char* unusable = nullptr;  ///< Why, after a fork.
  bool one_thread = false;         ///< See was_forked.
};

/// Never destroyed, since Python's objects may outlive static ones.
Runtime& runtime() {
  static auto* const one = new Runtime;
  return *one;
}

class CurrentListener final : public run::Listener {
 public:
  bool update(const Progress& progress) override { return runtime().current->update(progress); }
  void note(const Note& note) override { runtime().current->note(note); }
};

[[noreturn]] void refuse_after_end() {
  // SystemExit ends a daemon thread without a word.
  const bool own = runtime().ended_by == std::this_thread::get_id();
  PyErr_SetString(own ? PyExc_RuntimeError : PyExc_SystemExit,
                  "sheaf has ended, as Python is ending");
  throw nb::python_error();
}

void free_dropped() {
  Runtime& state = runtime();
  if (state.dropped.empty()) return;
  const std::unique_lock turn(state.turn, std::try_to_lock);
  if (!turn) return;
  const auto start = std::chrono::steady_clock::now();
  std::exchange(state.dropped, {}).clear();
  state.inside += std::chrono::steady_clock::now() - start;
}

/// Stops other threads' calls, frees every solver, and ends Kokkos.
void end() {
  Runtime& state = runtime();
  if (state.unusable != nullptr) return;
  state.ended_by = std::this_thread::get_id();
  state.ending = true;
  while (state.calls > 0) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(1ms);
  }
  for (Resident* resident : state.residents) state.dropped.push_back(std::move(resident->held));
  free_dropped();
  state.scope.reset();
}

/// A child has none of its parent's threads, and OpenMP would wait for them for ever. So they end
/// before a fork, and both processes make new ones.
void before_fork() {
  if (!runtime().one_thread) omp_pause_resource_all(omp_pause_soft);
}

void in_child() {
  Runtime& state = runtime();
  if (state.calls > 0) state.unusable = "sheaf was at work when this process was forked";
  if (state.scope && built_spaces().back() != Space::openmp)
    state.unusable = "the GPU was in use when this process was forked";
}

/// Then another library's OpenMP threads may have been lost before sheaf could end them.
bool was_forked() {
  constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC, in the ninth field of proc(5)
  std::ifstream file("/proc/self/stat");
  std::string line;
  std::getline(file, line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

void raise_as(nb::handle type, const std::exception& error) {
  PyErr_SetObject(type.ptr(), to_str(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const input::TooLarge& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const std::length_error& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const input::Error& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const formats::InputError& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const std::invalid_argument& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const GpNumericsError& error) {
    raise_as(runtime().feedback.attr("NumericsError"), error);
  } catch (const std::system_error& error) {
    raise_as(error.code() == std::errc::not_enough_memory ? PyExc_MemoryError : PyExc_OSError,
             error);
  } catch (const std::runtime_error& error) {
    raise_as(is_failed_allocation(error) ? PyExc_MemoryError : PyExc_RuntimeError, error);
  }
}

}  // namespace

run::Listener& listener() {
  static CurrentListener one;
  return one;
}

Monitor monitor() {
  return [](const Progress& progress) { return listener().update(progress); };
}

void warn(const Notes& notes) {
  for (const Note& note : notes) listener().note(note);
}

int threads() { return runtime().scope->threads(); }

Call::Call(int threads) : threads_(threads) {
  Runtime& state = runtime();
  if (state.unusable != nullptr) {
    throw std::runtime_error(fmt::format(
        "{}, so it cannot run here; start workers by the method 'spawn' or 'forkserver'",
        state.unusable));
  }
  if (state.ending) refuse_after_end();
  ++state.calls;
}

Call::~Call() {
  --runtime().calls;
  free_dropped();
}

void Call::enter() {
  Runtime& state = runtime();
  while (!state.turn.try_lock_for(look_every)) {
    if (!update({"waiting", 0})) throw Cancelled();
  }
  entered_ = Clock::now();
  outer_ = std::exchange(state.current, this);
  if (state.one_thread) omp_set_num_threads(1);
  if (!state.scope) state.scope.emplace(state.one_thread ? 1 : threads_);
  if (threads_ > 0 && threads_ != threads()) {
    note(
        {"threads", fmt::format("this process keeps the {} threads that sheaf started with, not {}",
                                threads(), threads_)});
  }
}

void Call::leave() {
  if (!entered_) return;
  runtime().inside += Clock::now() - *entered_;
  runtime().current = outer_;
  runtime().turn.unlock();
}

void Call::finish(const std::exception_ptr& fault) {
  const nb::object& feedback = runtime().feedback;
  if (shown_) feedback.attr("clear_progress")();
  if (fault && runtime().ending) refuse_after_end();
  if (interruption_) std::rethrow_exception(interruption_);
  for (const Note& note : notes_) feedback.attr("warn")(to_str(note.code), to_str(note.text));
  if (fault) std::rethrow_exception(fault);
}

bool Call::update(const Progress& progress) {
  if (runtime().ending) return false;
  if (std::this_thread::get_id() != thread_) return true;
  if (interruption_) return false;
  const Clock::time_point now = Clock::now();
  if (now - looked_ < look_every) return true;
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const double seconds = std::chrono::duration<double>(now - start_).count();
    shown_ |= nb::cast<bool>(runtime().feedback.attr("show_progress")(to_str(progress.phase),
                                                                      progress.fraction, seconds));
  } catch (const nb::python_error&) {
    interruption_ = std::current_exception();
  }
  looked_ = Clock::now();
  return !interruption_;
}

Callback share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

Resident::Resident() { runtime().residents.insert(this); }

Resident::~Resident() {
  Runtime& state = runtime();
  state.residents.erase(this);
  if (!held) return;
  state.dropped.push_back(std::move(held));
  if (state.unusable == nullptr) free_dropped();
}

nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

void bind_calls(nb::module_& module) {
  runtime().feedback = nb::module_::import_("sheaf._feedback");
  runtime().one_thread = was_forked();
  pthread_atfork(before_fork, nullptr, in_child);
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end));

  module.def("seconds_inside", [] { return runtime().inside.count(); });
  module.attr("version") = SHEAF_VERSION;
  nb::list spaces;
  for (const Space space : built_spaces()) spaces.append(to_str(to_string(space)));
  module.attr("spaces") = nb::tuple(spaces);
}

}  // namespace sheaf::python
