// Networks, lists of neighbours and known risks, whose rows differ in length.

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/satscan/detail/satscan.hpp"
#include "sheaf/formats/scan/detail/reader.hpp"

namespace sheaf::formats::detail {
namespace {

double number_in(std::string_view text) {
  const std::optional<double> number = to_real(text);
  if (!number || !std::isfinite(*number)) throw std::invalid_argument(not_a_number(text));
  return *number;
}

}  // namespace

void ScanReader::read_ragged(Part part, const InputFile& file,
                             const std::function<bool(Fields)>& take) {
  const std::string key = ScanDataError(part, -1, "").subject();
  JoinedTable::Source source{file.path};
  bool empty = true;
  file.on_read(read_satscan_rows(
      file.path, layout_of(options_.layouts, key), file.progress,
      [&](std::int64_t line, Fields fields) {
        empty = false;
        try {
          if (!take(fields)) return;
        } catch (const std::invalid_argument& error) {
          throw InputError(file.path, line, error.what());
        }
        origin(part).rows.push_back(std::ssize(source.lines));
        source.lines.push_back(line);
      },
      true));
  if (empty) throw InputError(file.path, 0, "the file has no rows");
  origin(part).table.sources.push_back(std::move(source));
}

/// Without coordinates, SaTScan's files have no other list of the locations.
int ScanReader::location_named(std::string_view id) {
  const auto found = ids_.find(std::string(id));
  if (found != ids_.end()) return found->second;
  if (files_ == nullptr || study_.data.has_coordinates)
    throw std::invalid_argument("the location " + excerpt(id) + " is not in " +
                                list_of_locations());
  study_.data.locations.push_back({std::string(id)});
  return ids_[std::string(id)] = static_cast<int>(study_.data.locations.size()) - 1;
}

void ScanReader::read_paths() {
  ScanData& data = study_.data;
  if (options_.network) {
    read_ragged(Part::network, *options_.network, [&](Fields fields) {
      if (fields.size() > 3)
        throw std::invalid_argument("expected a location, or two and perhaps their distance");
      const int from = location_named(fields[0]);
      if (fields.size() == 1) return false;
      ScanLink& link = data.network.emplace_back(ScanLink{from, location_named(fields[1])});
      if (fields.size() == 3) link.length = number_in(fields[2]) * (data.geographic ? 1000 : 1);
      return true;
    });
    if (data.network.empty())
      throw InputError(options_.network->path, 0, "the file joins no locations");
  }
  if (!options_.neighbors) return;
  read_ragged(Part::neighbors, *options_.neighbors, [&](Fields fields) {
    std::vector<int>& list = data.neighbors.emplace_back();
    for (const std::string_view id : fields) list.push_back(location_named(id));
    return true;
  });
}

void ScanReader::read_known_risks() {
  if (!options_.known_risks) return;
  read_ragged(Part::known_risks, *options_.known_risks, [&](Fields fields) {
    if (fields.size() != 2 && fields.size() != 4)
      throw std::invalid_argument(
          "expected a location or All, a relative risk, and perhaps two dates");
    ScanKnownRisk known{-1, number_in(fields[1])};
    if (lowered(fields[0]) != "all") {
      const auto found = ids_.find(std::string(fields[0]));
      if (found == ids_.end() && options_.skip_unknown_locations) return ++unknown_, false;
      if (found == ids_.end())
        throw std::invalid_argument("the location " + excerpt(fields[0]) + " is not in " +
                                    list_of_locations());
      known.location = found->second;
    }
    if (fields.size() == 4) {
      if (!timed_) throw std::invalid_argument("dates need the key 'period'");
      known.first = calendar_.span(fields[2], order_of(fields[2])).first;
      known.last = calendar_.span(fields[3], order_of(fields[3])).last;
      if (options_.skip_outside_period && known.first <= known.last &&
          calendar_.misses({known.first, known.last}))
        return ++outside_, false;
    }
    study_.data.known_risks.push_back(known);
    return true;
  });
}

}  // namespace sheaf::formats::detail
