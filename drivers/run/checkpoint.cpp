#include "run/checkpoint.hpp"

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::run {
namespace {

namespace fs = std::filesystem;

/// In seconds; nothing if the problem has no checkpoints, or the input turns them off.
std::optional<double> interval(const Job& job) {
  // Objects in memory have no checksum, by which another run's would be told from them.
  if (!job.resumes || job.input.has_objects()) return {};
  const input::Value& output = job.input["output"];
  if (!output.has("checkpoint_every") || !output["checkpoint_every"].is_number()) return {};
  return output["checkpoint_every"].real();
}

fs::path file_of(const Job& job) {
  return job.input["output"]["directory"].path() / (job.input["problem"].text() + ".checkpoint");
}

fs::path draft_of(const fs::path& file) {
  return file.parent_path() / ("." + file.filename().string());
}

/// All that decides the result, and nothing about where it is computed or written.
std::string describe_run(const Job& job, const char* version = SHEAF_VERSION) {
  Json input = job.input.json();
  input.erase("execution");
  input.erase("output");
  return to_line({{"sheaf_version", version}, {"input", input}, {"checksums", job.checksums}});
}

/// The file's bytes. Throws std::runtime_error with the reason that this job cannot resume from it.
std::string read_for(const Job& job) {
  std::ifstream file(file_of(job), std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "it cannot be read");
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  const std::string run = decode_checkpoint(bytes).run;
  // The likelihoods and replicates are still those of 0.1.0, or else the solver draws them again.
  if (run != describe_run(job) && run != describe_run(job, "0.1.0"))
    throw std::runtime_error("the input, its files or sheaf's version changed since it was saved");
  return bytes;
}

/// After a kill or a power cut, the file is either the old one or the new one.
void replace_durably(const fs::path& file, std::string_view bytes) {
  const auto require = [](bool holds) {
    if (!holds) throw std::system_error(errno, std::generic_category());
  };
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const Stream draft(std::fopen(draft_of(file).c_str(), "wb"), std::fclose);
  require(draft && std::fwrite(bytes.data(), 1, bytes.size(), draft.get()) == bytes.size() &&
          std::fflush(draft.get()) == 0 && fsync(fileno(draft.get())) == 0 &&
          std::rename(draft_of(file).c_str(), file.c_str()) == 0);
  // Not every file system can sync a folder.
  if (const Stream folder(std::fopen(file.parent_path().c_str(), "r"), std::fclose); folder)
    fsync(fileno(folder.get()));
}

}  // namespace

input::Key checkpoint_key() {
  return input::real("checkpoint_every", "Seconds between checkpoints, from which a run resumes")
      .at_least(0)
      .or_words({"off"})
      .defaults_to("30");
}

Checkpoint::Checkpoint(Job& job) : job_(job), every_(interval(job)) {
  if (!wanted()) return;
  std::string bytes;
  if (std::error_code unknown; job.leads() && fs::exists(file_of(job), unknown)) {
    try {
      bytes = read_for(job);
    } catch (const std::runtime_error& error) {
      job.note(
          fmt::format("starting afresh, not from {}: {}", file_of(job).string(), error.what()));
    }
  }
  detail::broadcast(job.communicator, bytes);
  if (bytes.empty()) return;
  CheckpointFile earlier = decode_checkpoint(bytes);
  job.note(fmt::format("resuming after {}, from {}", earlier.progress, file_of(job).string()));
  resumed_ = std::move(earlier.state);
}

Checkpoint::~Checkpoint() {
  if (unwritten_ && std::uncaught_exceptions() > 0 && !job_.listener.update({"saving", 0})) write();
}

void Checkpoint::offer(CheckpointState state, std::string progress) {
  if (!every_ || !job_.leads()) return;
  latest_.state = std::move(state);
  latest_.progress = std::move(progress);
  unwritten_ = true;
  if (since_written_.seconds() >= *every_) write();
}

void Checkpoint::write() {
  // The run itself may still succeed, so a failure here does not end it.
  try {
    if (latest_.run.empty()) latest_.run = describe_run(job_);
    replace_durably(file_of(job_), encode(latest_));
    unwritten_ = false;
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(draft_of(file_of(job_)), ignored);
    if (!std::exchange(warned_, true))
      job_.note(fmt::format("cannot write {}: {}", file_of(job_).string(), error.what()));
  }
  since_written_ = {};
}

std::optional<fs::path> usable_checkpoint(const Job& job) {
  if (!interval(job)) return {};
  try {
    read_for(job);
    return file_of(job);
  } catch (const std::runtime_error&) {
    return {};
  }
}

void remove_checkpoint(const Job& job) {
  if (!interval(job)) return;
  std::error_code ignored;
  fs::remove(file_of(job), ignored);
  fs::remove(draft_of(file_of(job)), ignored);
}

}  // namespace sheaf::run
