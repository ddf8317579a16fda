#include "sheaf/formats/detail/file_writer.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include <omp.h>
#include <zlib.h>

#include "sheaf/kernels/host/detail/on_threads.hpp"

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
    const std::int64_t ranges = std::min(threads, (count - first + items - 1) / items);
    sheaf::detail::for_each_on_threads(ranges, [&](std::int64_t t) {
      texts[t].clear();
      format(first + t * items, std::min(first + (t + 1) * items, count), texts[t]);
    });
    for (std::int64_t t = 0; t < ranges; ++t) write({texts[t].data(), texts[t].size()});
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
