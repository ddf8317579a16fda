#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "run/checkpoint_file.hpp"
#include "run/job.hpp"

namespace sheaf::run {

/// output.checkpoint_every. A problem that uses Checkpoint lists it among its output keys.
input::Key checkpoint_key();

/// Keeps a long solve's progress in the output folder, so that the same command can resume it.
/// Only the leading rank touches the file.
class Checkpoint {
 public:
  /// All ranks make it together, after all the input's files are read.
  explicit Checkpoint(Job& job);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  /// Writes the latest offer if the user has interrupted.
  ~Checkpoint();

  /// False if the input turns checkpoints off, so that a solver need offer nothing.
  [[nodiscard]] bool wanted() const { return every_.has_value(); }

  /// What an earlier run of this input reached. It is the same on every rank.
  [[nodiscard]] const std::optional<CheckpointState>& resumed() const { return resumed_; }

  /// Takes the latest state, and writes it if that is due. It sends no messages, and only the
  /// leading rank's offers count. `progress` follows "resuming after" in a note.
  void offer(CheckpointState state, std::string progress);

 private:
  void write();

  Job& job_;
  std::optional<double> every_;
  std::optional<CheckpointState> resumed_;
  CheckpointFile latest_;
  Stopwatch since_written_;
  bool unwritten_ = false;
  bool warned_ = false;
};

/// The file from which this job's input would resume, if there is one.
[[nodiscard]] std::optional<std::filesystem::path> usable_checkpoint(const Job& job);

/// For the leading rank, once the run's results are in place.
void remove_checkpoint(const Job& job);

}  // namespace sheaf::run
