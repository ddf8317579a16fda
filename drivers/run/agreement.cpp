#include "run/agreement.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "input/file_pattern.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::run {
namespace {

using input::Value;
using Type = input::Key::Type;

/// Keys, each with its value in words.
using Facts = std::vector<std::pair<std::string, std::string>>;

std::string in_words(const Value& value) {
  switch (value.type()) {
    case Type::section:
      return "given";
    case Type::list:
      return fmt::format("a list of {}", value.items().size());
    case Type::map: {  // whose order is the user's
      std::string names;
      for (const Value& item : value.items()) names += (names.empty() ? "" : ", ") + item.name();
      return "{" + names + "}";
    }
    case Type::path: {
      const std::size_t count = input::matching_files(value).size();
      return count == 1 ? "1 file" : fmt::format("{} files", count);
    }
    case Type::boolean:
      return value.boolean() ? "true" : "false";
    case Type::integer:
      return std::to_string(value.integer());
    default:
      return value.is_number() ? fmt::format("{}", value.real()) : "'" + value.text() + "'";
  }
}

void collect(const Value& parent, const std::string& prefix, Facts& facts) {
  for (const Value& value : parent.items()) {
    const std::string key =
        prefix + (parent.type() == Type::list ? std::to_string(&value - parent.items().data())
                                              : value.name().substr(0, 100));
    if (key == "execution" || key == "output.directory") continue;
    // Some keys, such as a tolerance, mean more when they are written out.
    const bool by_default = parent.type() == Type::section && value.type() != Type::section &&
                            !parent.given(value.name());
    facts.emplace_back(key, in_words(value) + (by_default ? " by default" : ""));
    collect(value, key + ".", facts);
  }
}

Facts of_first_rank(const Communicator& ranks, const Facts& own) {
  std::string text;
  std::vector<std::size_t> ends;
  for (const auto& [key, value] : own) {
    ends.push_back((text += key).size());
    ends.push_back((text += value).size());
  }
  detail::broadcast(ranks, text);
  detail::broadcast(ranks, ends);
  Facts first;
  for (std::size_t k = 0, at = 0; k < ends.size(); at = ends[k + 1], k += 2)
    first.emplace_back(text.substr(at, ends[k] - at), text.substr(ends[k], ends[k + 1] - ends[k]));
  return first;
}

/// Empty if there is none.
std::string first_difference(const Facts& first, const Facts& own, int rank) {
  const auto [theirs, ours] = std::ranges::mismatch(first, own);
  if (theirs == first.end() && ours == own.end()) return {};
  const auto value_of = [](const Facts& facts, auto from, const std::string& key) -> std::string {
    const auto found = std::ranges::find(from, facts.end(), key, &Facts::value_type::first);
    return found == facts.end() ? "absent" : found->second;
  };
  const bool added = ours != own.end() && value_of(first, theirs, ours->first) == "absent";
  const std::string& key = added || theirs == first.end() ? ours->first : theirs->first;
  return fmt::format("{} is {:.200} on rank {}, but {:.200} on rank 0", key,
                     value_of(own, ours, key), rank, value_of(first, theirs, key));
}

/// With the words of the lowest rank that has found a difference.
void refuse_any(const Communicator& ranks, std::string difference) {
  const auto speaker = detail::reduced<std::int64_t>(
      ranks, detail::Reduce::min, difference.empty() ? ranks.size() : ranks.rank());
  if (speaker == ranks.size()) return;
  detail::broadcast(ranks, difference, static_cast<int>(speaker));
  throw input::Error("the ranks differ", difference);
}

void require_same_facts(const Communicator& ranks, const Facts& own) {
  refuse_any(ranks, first_difference(of_first_rank(ranks, own), own, ranks.rank()));
}

}  // namespace

void require_same(const Communicator& ranks, const std::string& what, const std::string& text) {
  if (ranks.size() > 1) require_same_facts(ranks, {{what, text}});
}

void require_same_input(const Communicator& ranks, const Value& input) {
  if (ranks.size() == 1) return;
  Facts facts;
  collect(input, "", facts);
  require_same_facts(ranks, facts);
}

void require_same_file(const Communicator& ranks, const std::filesystem::path& file,
                       const formats::Checksum& checksum) {
  if (ranks.size() == 1) return;
  const std::string content =
      fmt::format("{} bytes with checksum {:08x}", checksum.bytes, checksum.crc32);
  std::string first = content;
  detail::broadcast(ranks, first);
  refuse_any(ranks, first_difference({{file, first}}, {{file, content}}, ranks.rank()));
}

}  // namespace sheaf::run
