#pragma once

// The hidden folder that a run writes in, and the move of its files into place. Files are renamed
// one at a time, so a journal lets a move that fails, or whose process is killed, be undone.

#include <filesystem>
#include <string>
#include <vector>

namespace sheaf::run {

/// An open file or folder, if it could be opened.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const std::filesystem::path& path, int flags);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_ = -1;
};

struct Staging {
  std::filesystem::path folder;
  Descriptor lock;  ///< Tells other runs that this one lives.
};

/// Makes a hidden folder in `directory`, and clears away those of runs that were killed.
Staging make_staging(const std::filesystem::path& directory);

/// Keeps other runs from changing a directory's results, and undoes what killed ones left half
/// done.
[[nodiscard]] Descriptor take_turn(const std::filesystem::path& directory);

/// Within a turn, moves `names` from the hidden folder to its parent, or to that one's failed/, and
/// takes `unwanted` away. The last name goes first and arrives last. If this throws, nothing
/// changed.
void move_into_place(const std::filesystem::path& staging, bool failed,
                     const std::vector<std::string>& names,
                     const std::vector<std::string>& unwanted);

/// Removes a hidden folder, unless it holds earlier results that cannot be put back.
void discard(const std::filesystem::path& staging) noexcept;

}  // namespace sheaf::run
