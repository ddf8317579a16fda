#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include <fmt/format.h>

#include "sheaf/formats/file.hpp"

struct gzFile_s;

namespace sheaf::formats::detail {

/// Writes a file, gzipped if its name ends in .gz. Failures throw std::system_error.
class FileWriter {
 public:
  explicit FileWriter(const std::filesystem::path& path);

  void write(std::string_view bytes);

  /// Writes items [0, count) in order. All threads call format(begin, end, text) on short ranges.
  void write_items(
      std::int64_t count,
      const std::function<void(std::int64_t, std::int64_t, fmt::memory_buffer&)>& format,
      const FileProgress& progress);

  /// Must be called: a full disk may show only here.
  void close();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace sheaf::formats::detail
