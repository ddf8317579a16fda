#include "run/checkpoint_file.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/crc.hpp"

namespace sheaf::run {
namespace {

static_assert(std::endian::native == std::endian::little, "the numbers are copied as they are");

constexpr std::array<char, 8> magic{'\x89', 'S', 'H', 'E', 'A', 'F', 'C', '\n'};

struct Header {
  std::array<char, 8> start = magic;
  std::uint32_t version = 1;
  std::uint32_t crc = 0;  ///< Of what follows.
};

using formats::detail::crc_of;

}  // namespace

std::string encode(const CheckpointFile& checkpoint) {
  nlohmann::json state = nlohmann::json::object();
  for (const auto& [name, values] : checkpoint.state) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
    state[name] = nlohmann::json::binary({first, first + values.size() * sizeof(double)});
  }
  std::string bytes(sizeof(Header), 0);
  nlohmann::json::to_cbor(
      {{"run", checkpoint.run}, {"progress", checkpoint.progress}, {"state", std::move(state)}},
      bytes);
  const Header header{.crc = crc_of(std::string_view(bytes).substr(sizeof(Header)))};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

CheckpointFile decode_checkpoint(std::string_view bytes) {
  Header header;
  if (bytes.size() < sizeof header) throw std::runtime_error("it is cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.start != magic) throw std::runtime_error("it is not a checkpoint");
  if (header.version != Header().version) {
    throw std::runtime_error("it has format version " + std::to_string(header.version) +
                             ", but this sheaf reads only version 1");
  }
  if (header.crc != crc_of(bytes)) throw std::runtime_error("it is damaged or cut short");
  try {
    const nlohmann::json content = nlohmann::json::from_cbor(bytes);
    CheckpointFile checkpoint{content.at("run"), content.at("progress"), {}};
    for (const auto& item : content.at("state").items()) {
      const std::vector<std::uint8_t>& stored = item.value().get_binary();
      std::vector<double>& values = checkpoint.state[item.key()];
      values.resize(stored.size() / sizeof(double));
      std::copy_n(stored.begin(), values.size() * sizeof(double),
                  reinterpret_cast<std::uint8_t*>(values.data()));
    }
    return checkpoint;
  } catch (const nlohmann::json::exception&) {
    throw std::runtime_error("it is damaged");
  }
}

}  // namespace sheaf::run
