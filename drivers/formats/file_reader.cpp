#include "sheaf/formats/detail/file_reader.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <omp.h>
#include <zlib.h>

#include "sheaf/formats/detail/crc.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t small_file = 8192;
// Real data shrinks some 3 to 30 times, and gzip's fastest level shrinks nothing 250 times.
constexpr std::int64_t most_expansion = 250;
constexpr std::int64_t expands_freely = 16 * mebibyte;

}  // namespace

FileReader::FileReader(const std::filesystem::path& path)
    : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) throw InputError(path, 0, std::string("cannot be read: ") + std::strerror(errno));
  gzbuffer(file_.get(), 1U << 16U);
  std::error_code unknown;  // a pipe has no size
  size_ = static_cast<double>(std::filesystem::file_size(path, unknown));
}

std::size_t FileReader::read(std::span<char> buffer) {
  const std::size_t count = gzfread(buffer.data(), 1, buffer.size(), file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) {
    throw InputError(path_, 0, std::string("cannot be read: ") + std::strerror(errno));
  }
  if (status != Z_OK) {
    throw InputError(
        path_, 0,
        status == Z_BUF_ERROR ? "the gzip data is truncated" : "the gzip data is damaged");
  }
  checksum_.crc32 = crc_of({buffer.data(), static_cast<std::size_t>(count)}, checksum_.crc32);
  checksum_.bytes += static_cast<std::int64_t>(count);
  if (checksum_.bytes > expands_freely) {
    const std::int64_t stored = gzoffset(file_.get());  // -1 for a pipe
    if (stored > 0 && checksum_.bytes > most_expansion * stored) {
      throw InputError(path_, 0,
                       "the gzip data expands beyond the limit of 250 times its size; if that is "
                       "meant, unpack it first");
    }
  }
  return count;
}

std::optional<std::string> FileReader::read_all(std::size_t most) {
  std::string text;
  for (std::size_t step = small_file; text.size() <= most; step = std::min(2 * step, mebibyte)) {
    const std::size_t before = text.size();
    text.resize(before + step);
    text.resize(before + read({text.data() + before, step}));
    if (text.size() < before + step && text.size() <= most) return text;
  }
  return std::nullopt;
}

double FileReader::fraction() const {
  return std::clamp(static_cast<double>(gzoffset(file_.get())) / std::max(size_, 1.0), 0.0, 1.0);
}

std::string_view LineBlocks::refill() {
  std::copy(buffer_.begin() + used_, buffer_.begin() + filled_, buffer_.begin());
  filled_ -= used_;
  if (buffer_.empty()) {
    buffer_.resize(small_file);
    filled_ = reader_.read(buffer_);
    finished_ = filled_ < buffer_.size();
  }
  if (finished_) return {buffer_.data(), filled_};
  // Small files get a small buffer; large ones a few mebibytes for each thread.
  const std::size_t most = 4 * mebibyte * std::min(omp_get_max_threads(), 32);
  buffer_.resize(std::clamp(4 * buffer_.size(), longest_line, most));
  filled_ += reader_.read(std::span(buffer_).subspan(filled_));
  finished_ = filled_ < buffer_.size();
  return {buffer_.data(), filled_};
}

std::string_view LineBlocks::next(std::int64_t line) {
  const std::string_view text = refill();
  used_ = finished() ? filled_ : text.rfind('\n') + 1;
  if (used_ == 0 && filled_ > 0) {
    throw InputError(path_, line, "the line is longer than the limit of 1 MiB");
  }
  return text.substr(0, used_);
}

std::string_view LineBlocks::next_with_any_ends(std::size_t unread) {
  used_ -= unread;
  const std::string_view text = refill();
  char* bytes = buffer_.data();
  // A CR in the last byte waits for the next block, which may start with its LF.
  for (std::size_t i = text.find('\r'); i < text.size() - 1; ++i) {
    bytes[i] = ((bytes[i] == '\r') & (bytes[i + 1] != '\n')) ? '\n' : bytes[i];
  }
  used_ = text.rfind('\n') + 1;
  if (finished() || filled_ - used_ >= longest_line) used_ = filled_;
  return text.substr(0, used_);
}

std::vector<std::string_view> split_among_threads(std::string_view text, int each) {
  const std::size_t share =
      std::max<std::size_t>(text.size() / omp_get_max_threads() / each, 1U << 16U);
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = text.find('\n', share);
    pieces.push_back(text.substr(0, end == std::string_view::npos ? end : end + 1));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

}  // namespace sheaf::formats::detail
