#include "sheaf/formats/detail/file_writer.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include <omp.h>
#include <zlib.h>

namespace sheaf::formats::detail {

FileWriter::FileWriter(const std::filesystem::path& path)
    : path_(path), file_(gzopen(path.c_str(), path.extension() == ".gz" ? "wb1" : "wbT"), gzclose) {
  if (!file_) fail();
}

void FileWriter::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void FileWriter::write_items(
    std::int64_t count,
    const std::function<void(std::int64_t, std::int64_t, fmt::memory_buffer&)>& format,
    const FileProgress& progress) {
  constexpr std::int64_t items = 8192;
  std::vector<fmt::memory_buffer> texts(omp_get_max_threads());
  const auto threads = static_cast<std::int64_t>(texts.size());
  for (std::int64_t first = 0; first < count; first += threads * items) {
    if (progress) progress(static_cast<double>(first) / static_cast<double>(count));
#pragma omp parallel for if (count > items)
    for (std::int64_t t = 0; t < threads; ++t) {
      texts[t].clear();
      format(std::min(first + t * items, count), std::min(first + (t + 1) * items, count),
             texts[t]);
    }
    for (const fmt::memory_buffer& text : texts) write({text.data(), text.size()});
  }
}

void FileWriter::close() {
  if (gzclose(file_.release()) != Z_OK) fail();
}

void FileWriter::fail() const {
  throw std::system_error(errno, std::generic_category(),
                          "cannot write " + path_.filename().string());
}

}  // namespace sheaf::formats::detail
