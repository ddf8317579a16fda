#include "scale/handoff.hpp"

#include <fstream>

#include "sheaf/formats/detail/file_writer.hpp"

namespace sheaf::scale {
namespace {

using input::Document;
using run::Json;

Json packed(const Document& value) {
  Json children = Json::array();
  for (const Document& child : value.children) children.push_back(packed(child));
  return {value.kind, value.name, value.text, value.where, value.base.string(), children};
}

Document unpacked(const Json& json) {
  Document value{json.at(0), json.at(1), json.at(2), json.at(3), json.at(4).get<std::string>()};
  for (const Json& child : json.at(5)) value.children.push_back(unpacked(child));
  return value;
}

}  // namespace

// CBOR, since a path need not be UTF-8.
void write_request(const std::filesystem::path& file, const run::Request& request) {
  Json json{{"file", request.file}, {"overrides", Json::array()}};
  for (const auto& [key, value] : request.overrides)
    json["overrides"].push_back(Json::array({key, packed(value)}));
  if (request.space) json["space"] = *request.space;
  if (request.output) json["output"] = *request.output;
  std::string bytes;
  Json::to_cbor(json, bytes);
  formats::detail::FileWriter writer(file);
  writer.write(bytes);
  writer.close();
}

run::Request read_request(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw input::Error(file, "cannot be read; every rank must see the output folder");
  const Json json = Json::from_cbor(stream);
  run::Request request{.file = json.at("file"), .quiet = true};
  for (const Json& entry : json.at("overrides"))
    request.overrides.emplace_back(entry.at(0).get<std::string>(), unpacked(entry.at(1)));
  if (json.contains("space")) request.space = json["space"].get<std::string>();
  if (json.contains("output")) request.output = json["output"].get<std::string>();
  return request;
}

}  // namespace sheaf::scale
