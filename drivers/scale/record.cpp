#include "scale/record.hpp"

#include <span>

#include <fmt/format.h>

#include "input/document.hpp"
#include "run/request.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::scale {
namespace {

constexpr const char* format_name = "sheaf-scaling";
constexpr int format_version = 1;
constexpr std::size_t most_bytes = std::size_t{256} << 20;
constexpr int deepest = 100;

Json with_placement(const Placement& placement, const Json& more) {
  Json json{{"space", placement.space}, {"threads", placement.threads}, {"ranks", placement.ranks}};
  json.update(more);
  return json;
}

Placement read_placement(const Json& json) {
  Placement placement{json.at("space"), json.at("threads"), json.at("ranks")};
  if (placement.threads < 0 || placement.threads > 4096 || placement.ranks < 1 ||
      placement.ranks > 100000)
    throw std::invalid_argument(
        fmt::format("{} threads on {} ranks are out of range; the limits are 4096 and 100000",
                    placement.threads, placement.ranks));
  return placement;
}

Machine read_machine(const Json& json) {
  Machine machine{json.at("name"), json.at("hardware"), json.at("build"), json.at("method")};
  for (const Json& ceiling : json.at("ceilings")) {
    machine.ceilings.push_back(
        {read_placement(ceiling), ceiling.at("bytes_per_second"), ceiling.at("flops_per_second")});
  }
  return machine;
}

Point read_point(const Json& json, const Record& record) {
  Point point{json.at("machine"),         json.at("id"),
              json.at("problem_id"),      read_placement(json),
              json.at("settings"),        json.at("variant"),
              json.at("size_label"),      json.at("size_setting"),
              json.value("failure", ""),  json.at("runs"),
              json.value("unsteady", ""), json.at("device"),
              json.at("input"),           json.at("results")};
  if (std::ranges::count(record.machines, point.machine, &Machine::name) != 1)
    throw std::invalid_argument("a point is of no listed machine, but of " + point.machine);
  if (point.done() &&
      (point.runs.empty() || !point.results.is_object() || !point.input.is_object()))
    throw std::invalid_argument("a point has neither results nor a failure");
  for (const Run& run : point.runs) {
    for (const std::string key : run_times) {
      if (!run.contains(key)) throw std::invalid_argument("a run lacks " + key);
    }
    if (!run.contains("peak_host_bytes"))
      throw std::invalid_argument("a run lacks peak_host_bytes");
    if (!std::ranges::equal(run, point.runs[0], {}, &Run::value_type::first,
                            &Run::value_type::first))
      throw std::invalid_argument("the runs of a point have different keys");
    if (!run.contains(record.phase))
      throw std::invalid_argument("there is no phase " + record.phase);
  }
  return point;
}

}  // namespace

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() || word.empty() ? "" : ", ") + word;
  return text;
}

std::string Placement::label() const {
  const auto count = [](int n, const char* unit) {
    return fmt::format("{} {}{}", n, unit, n == 1 ? "" : "s");
  };
  const std::string processes = ranks > 1 ? count(ranks, "rank") : "";
  if (!on_host() || threads == 0) return joined({space, processes});
  if (ranks == 1) return count(threads, "thread");
  return threads == 1 ? processes : processes + " of " + count(threads, "thread");
}

std::string Record::placement_label(const Point& point) const {
  const Placement& own = point.placement;
  const bool threads_tell = !own.on_host() && std::ranges::any_of(points, [&](const Point& other) {
    return other.machine == point.machine && other.placement.space == own.space &&
           other.placement.ranks == own.ranks && other.placement.threads != own.threads;
  });
  return joined({own.label(), threads_tell ? Placement{"openmp", own.threads}.label() : ""});
}

const run::Scaling& Record::declared() const {
  return run::find_problem(problem, "the study").scaling;
}

std::string Record::label(const Point& point) const {
  return joined({machines.size() > 1 ? point.machine : "", placement_label(point), point.variant,
                 point.size_label});
}

Json as_json(const Record& record) {
  Json json{{"format", format_name},      {"format_version", format_version},
            {"title", record.title},      {"problem", record.problem},
            {"scaling", record.scaling},  {"phase", record.phase},
            {"size_key", record.size_key}};
  if (record.tolerance) json["tolerance"] = *record.tolerance;
  json["machines"] = Json::array();
  json["points"] = Json::array();
  for (const Machine& machine : record.machines) {
    Json ceilings = Json::array();
    for (const Ceiling& ceiling : machine.ceilings) {
      ceilings.push_back(
          with_placement(ceiling.placement, {{"bytes_per_second", ceiling.bytes_per_second},
                                             {"flops_per_second", ceiling.flops_per_second}}));
    }
    json["machines"].push_back({{"name", machine.name},
                                {"hardware", machine.hardware},
                                {"build", machine.build},
                                {"method", machine.method},
                                {"ceilings", ceilings}});
  }
  for (const Point& point : record.points) {
    Json entry = with_placement(point.placement, {{"machine", point.machine},
                                                  {"id", point.id},
                                                  {"problem_id", point.problem},
                                                  {"settings", point.settings},
                                                  {"variant", point.variant},
                                                  {"size_label", point.size_label},
                                                  {"size_setting", point.size_setting},
                                                  {"device", point.device},
                                                  {"runs", point.runs},
                                                  {"input", point.input},
                                                  {"results", point.results}});
    if (!point.done()) entry["failure"] = point.failure;
    if (!point.unsteady.empty()) entry["unsteady"] = point.unsteady;
    json["points"].push_back(entry);
  }
  return json;
}

Json read_json(const std::filesystem::path& file) {
  const std::optional<std::string> text = formats::detail::FileReader(file).read_all(most_bytes);
  if (!text) throw input::Error(file, "larger than the limit of 256 MiB");
  try {
    return Json::parse(*text, [&](int depth, Json::parse_event_t, Json&) {
      if (depth > deepest) throw input::Error(file, "nested deeper than the limit of 100 levels");
      return true;
    });
  } catch (const Json::exception& error) {
    throw input::Error(file, std::string("not valid JSON: ") + error.what());
  }
}

Record read_record(const std::filesystem::path& file) {
  const Json json = read_json(file);
  if (!json.contains("format") || json["format"] != format_name)
    throw input::Error(file, "expected the scaling.json of a study");
  try {
    if (json.at("format_version") != format_version) {
      throw input::Error(file, fmt::format("its format has version {}, and this sheaf reads {}",
                                           json["format_version"].dump(), format_version));
    }
    Record record{json.at("title"), json.at("problem"), json.at("scaling"), json.at("phase"),
                  json.at("size_key")};
    if (!formats::detail::among(record.scaling, {"strong", "weak", "size"}))
      throw std::invalid_argument("there is no scaling " +
                                  formats::detail::excerpt(record.scaling));
    if (json.contains("tolerance")) record.tolerance = json["tolerance"].get<double>();
    for (const Json& machine : json.at("machines"))
      record.machines.push_back(read_machine(machine));
    if (json.at("points").size() > 10000)
      throw input::Error(file, "past the limit of 10000 points");
    if (json["points"].empty()) throw std::invalid_argument("it has no points");
    for (const Json& point : json["points"]) record.points.push_back(read_point(point, record));
    return record;
  } catch (const Json::exception& error) {
    throw input::Error(file, std::string("the study is damaged: ") + error.what());
  } catch (const std::invalid_argument& error) {
    throw input::Error(file, std::string("the study is damaged: ") + error.what());
  }
}

Record merge_records(const std::vector<std::string>& files) {
  Record all = read_record(files[0]);
  const auto kind = [](const Record& record) {
    return formats::detail::excerpt(record.scaling + " scaling of " + record.problem);
  };
  for (const std::string& file : std::span(files).subspan(1)) {
    const Record more = read_record(file);
    if (more.problem != all.problem || more.scaling != all.scaling) {
      throw input::Error(file,
                         fmt::format("this is {}, but {} is {}", kind(more), files[0], kind(all)));
    }
    if (more.size_key != all.size_key)
      throw input::Error(
          file, fmt::format("another key sets the size here than in {}: '{}', not '{}'", files[0],
                            more.size_key, all.size_key));
    for (const Machine& machine : more.machines) {
      std::string name = machine.name;
      for (int n = 2; std::ranges::count(all.machines, name, &Machine::name) > 0; ++n)
        name = fmt::format("{} ({})", machine.name, n);
      all.machines.emplace_back(machine).name = name;
      for (const Point& point : more.points) {
        if (point.machine == machine.name) all.points.emplace_back(point).machine = name;
      }
    }
  }
  return all;
}

}  // namespace sheaf::scale
