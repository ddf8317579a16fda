#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/formats/file.hpp"

struct gzFile_s;

namespace sheaf::formats::detail {

/// The content of a file, plain or gzipped. Failures throw InputError.
class FileReader {
 public:
  explicit FileReader(const std::filesystem::path& path);

  /// Fills `buffer`, or as much of it as the file still has, and returns that number of bytes.
  std::size_t read(std::span<char> buffer);

  /// All the rest, unless that is more than `most` bytes.
  std::optional<std::string> read_all(std::size_t most);

  /// Of what has been read.
  [[nodiscard]] Checksum checksum() const { return checksum_; }
  [[nodiscard]] double fraction() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  double size_ = 0;
  Checksum checksum_;
};

/// A text file in blocks of whole lines, so that memory stays bounded whatever the file expands to.
class LineBlocks {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20;

  explicit LineBlocks(const std::filesystem::path& path) : path_(path), reader_(path) {}

  /// Valid until the next call; empty at the end. `line` is the number of its first line, for the
  /// error about a line that is too long.
  std::string_view next(std::int64_t line);

  /// As next(), but a lone CR becomes LF, and a line over the limit is handed out, perhaps cut
  /// short, for the caller to refuse. The last `unread` bytes of the previous block come again.
  std::string_view next_with_any_ends(std::size_t unread);

  /// Whether the latest block is the last.
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] const FileReader& file() const { return reader_; }

 private:
  std::string_view refill();

  std::filesystem::path path_;
  FileReader reader_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  std::size_t filled_ = 0;
  bool finished_ = false;
};

/// Cuts text into up to `each` pieces per thread, at line ends.
std::vector<std::string_view> split_among_threads(std::string_view text, int each = 1);

}  // namespace sheaf::formats::detail
