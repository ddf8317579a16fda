#pragma once

// How Python enters the library: one call at a time, without the GIL, and open to Ctrl-C.

#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <thread>

#include <nanobind/nanobind.h>

#include "run/terminal.hpp"

namespace sheaf::python {

namespace nb = nanobind;

/// Adds the functions that start and end the library, and translates its exceptions.
void bind_calls(nb::module_& module);

/// Of the call that is running. Its notes become warnings when it ends.
run::Listener& listener();
Monitor monitor();
void warn(const Notes& notes);
/// Of Kokkos, during a call.
int threads();

class Call {
 public:
  /// With the GIL. `threads` counts only for the first call; 0 is the default.
  explicit Call(int threads);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Without the GIL. Waits for other threads' calls, and starts Kokkos if need be.
  void enter();
  void leave();
  /// With the GIL. Warns of the notes, which may explain a fault, and then throws that.
  void finish(const std::exception_ptr& fault);

  bool update(const Progress& progress);
  void note(const Note& note) { notes_.push_back(note); }

 private:
  using Clock = std::chrono::steady_clock;

  int threads_;
  Call* outer_ = nullptr;  ///< A callback may call the library again.
  std::optional<Clock::time_point> entered_;
  bool shown_ = false;
  std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point start_ = Clock::now();
  Clock::time_point looked_ = start_;
  std::exception_ptr interruption_;
  Notes notes_;
};

/// Runs `task`, which must not touch Python but through a Callback.
template <class Task>
void work(const Task& task, int threads = 0) {
  Call call(threads);
  std::exception_ptr fault;
  {
    const nb::gil_scoped_release released;
    try {
      call.enter();
      task();
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    call.leave();
  }
  call.finish(fault);
}

/// The same, for a task with a result.
template <class Task>
auto worked(const Task& task) {
  std::optional<decltype(task())> result;
  work([&] { result.emplace(task()); });
  return std::move(*result);
}

/// A Python object that may be copied and dropped without the GIL.
using Callback = std::shared_ptr<nb::object>;
Callback share(nb::object object);

/// Holds what must go before Kokkos does, though Python may keep its owner for longer. It is made
/// and destroyed with the GIL.
class Resident {
 public:
  Resident();
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  ~Resident();

  std::shared_ptr<void> held;
};

template <class T>
class Owned {
 public:
  /// Both are for use within `work`.
  template <class... Arguments>
  void emplace(Arguments&&... arguments) {
    resident_.held = std::make_shared<T>(std::forward<Arguments>(arguments)...);
  }
  T* operator->() const { return static_cast<T*>(resident_.held.get()); }
  T& operator*() const { return *operator->(); }

 private:
  Resident resident_;
};

/// Bytes that are not UTF-8, as from an old file, are replaced.
nb::str to_str(std::string_view text);

}  // namespace sheaf::python
